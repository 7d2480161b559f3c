"""From an admitted definition to a queued watch, with its members and the baselines that refer to the adding."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from watchtui._control.admitted import Admitted, Batch
from watchtui._control.readers import MAX_AT_ONCE, Readers
from watchtui._core.definitions.expanded import at
from watchtui._core.definitions.group import GroupSpec
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS, is_kind
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.pauses import ApproveSpec, SleepSpec
from watchtui._core.membership import GroupPolicy, Links, Role
from watchtui._core.parsing.fields import under
from watchtui._core.phases import Phase
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.planning import plan_baselines
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.watch import Watch, copy_with
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets

_LONGEST_QUESTION = 1000
_PARTNER_NAMES = {
    "undo": "undo {}",
    "cleanup": "clean up {}",
    "again": "{} again",
    "cleanup_again": "clean up {} again",
}


class NewWatch(NamedTuple):
    """A queued watch that is ready to be kept. Its ids count from 1, in the order of `walk`."""

    watch: Watch
    # In the same order.
    definitions: Sequence[StoredDefinition]
    # What became of it, if it had to be polled while it was added.
    first_poll: Watch | None = None


def planned(top: Admitted, batch: Batch, now: float) -> NewWatch:
    """It touches no target. Raises Refusal."""
    walked, environment = list(top.walk()), batch.environment
    ids = {each.placement.serial: number for number, each in enumerate(walked, 1)}
    manual = any(_policy_keys(each).get("rollback") == "manual" for each in walked)
    watch = _Planner(ids, itertools.count(1), environment, now, manual).queued(top, None, 0, now)
    if len(walked) > 1 or watch.due_at:

        def log_identity(spec: LogSpec) -> str:
            from watchtui._targets.log.baseline import identity

            return identity(spec, environment.folder, environment.env)

        watch = plan_baselines(watch, {number: each.definition for number, each in enumerate(walked, 1)}, log_identity)
    stored = [
        StoredDefinition(each.keys, each.add_context, environment.folder, "", batch.assistant, each.source)
        for each in walked
    ]
    return NewWatch(watch, stored)


def _policy_keys(admitted: Admitted) -> Mapping[str, object]:
    return spec.given if isinstance(spec := admitted.definition.target, GroupSpec) else {}


class _Planner(NamedTuple):
    """Makes the watches of one tree."""

    # By the serials of their placements.
    ids: Mapping[int, int]
    counter: Iterator[int]
    environment: Environment
    now: float
    manual_rollback: bool

    def queued(self, admitted: Admitted, parent: int | None, position: int, earliest: float | None) -> Watch:
        """`earliest` is the first moment at which it could begin, if that is known."""
        watch_id, definition, placement = next(self.counter), admitted.definition, admitted.placement
        mask, target = admitted.mask(self.environment.hidden), definition.target
        due_at = None
        if placement.at:
            from watchtui._core.text.start_times import start_time

            with under("at"):
                due_at = start_time(placement.at, self.now)
        if admitted.members:
            watch = self._group(admitted, watch_id, mask, None if definition.after else due_at or earliest, due_at or 0)
        else:
            watch = begin(definition, self.now, mask)
        given = {**definition.add_context.preset, **definition.keys}
        return copy_with(
            watch,
            id=watch_id,
            parent=parent,
            root=parent and 1,
            position=position,
            phase=Phase.QUEUED,
            deadline=None,
            due_at=due_at,
            after=definition.after,
            target=mask.start(target.question, _LONGEST_QUESTION) if isinstance(target, ApproveSpec) else watch.target,
            sleep=target.seconds if isinstance(target, SleepSpec) else None,
            kill=definition.kill if "kill" in given else None,
            role=placement.role,
            wave=placement.wave,
            spare=placement.spare,
            links=self._relative(placement.links, watch_id),
        )

    def _group(self, admitted: Admitted, group_id: int, mask: Mask, begins: float | None, not_before: float) -> Watch:
        """A time of day counts from the adding, so a step's 02:00 may be a day too early for its group's 23:00."""
        definition, members = admitted.definition, []
        for position, member in enumerate(admitted.members):
            with at(member.written_at):
                members.append(self.queued(member, group_id, position, None))
                moments = [each.due_at for each in members[-1].walk() if each.due_at and not each.role.unwinds]
                latest = max(moments, default=0)
                if begins and definition.timeout and latest >= begins + definition.timeout:
                    raise Refusal("comes after its group's timeout has run out; give the group a longer one", key="at")
                if 0 < min(moments, default=0) < not_before:
                    raise Refusal(
                        "comes before the time of its group or of an earlier step; give it with a date", key="at"
                    )
                not_before = max(not_before, latest) if admitted.keys.get("group") == "steps" else not_before
        partners = {
            (member.id or 0) + link: form.format(member.name)
            for member in members
            for name, form in _PARTNER_NAMES.items()
            if (link := getattr(member.links, name))
        }
        for position, (watch, given) in enumerate(zip(members, admitted.members, strict=True)):
            if watch.id in partners and (watch.spare or not given.is_named):
                members[position] = copy_with(watch, name=partners[watch.id or 0])
        steps = [member for member in members if member.id not in partners]
        counted_steps = [step for step in steps if step.role not in (Role.BETWEEN, Role.SERVER)]
        policy = GroupPolicy(
            total=len(counted_steps),
            size=len(steps),
            in_order=definition.kind == "steps",
            waves=tuple(Counter(step.wave for step in counted_steps).values()) if "waves" in definition.keys else (),
            manual_rollback=self.manual_rollback,
            unwinds=bool(partners) or any(member.policy and member.policy.unwinds for member in members),
            wraps=admitted.placement.wraps,
        )
        assert isinstance(definition.target, GroupSpec)
        size = counted(policy.total, "step" if policy.in_order else "member")
        return Watch(
            name=mask.start(definition.name, 200),
            target=counted_steps[0].target if policy.wraps else size,
            kind=definition.kind,
            created_at=self.now,
            deadline=None,
            timeout=definition.timeout,
            max_polls=None,
            every=definition.every,
            origin=definition.origin and mask.text(definition.origin),
            policy=definition.target.applied_to(policy),
            members=tuple(members),
        )

    def _relative(self, links: Links, watch_id: int) -> Links:
        if not any(links):
            return links
        moved = {name: self.ids[link] - watch_id for name, link in links._asdict().items() if isinstance(link, int)}
        values = tuple(use._replace(source=self.ids[use.source] - watch_id) for use in links.values)
        return links._replace(**moved)._replace(values=values)  # type: ignore[arg-type]


async def prepared(batch: Batch, readers: Readers, *, first_polls: bool) -> list[NewWatch]:
    """With `first_polls`, a plain watch that compares with its first reading gets its first poll now, as a job may
    start as soon as it is added. Raises Refusal."""
    secrets, room = Secrets(batch.environment, lambda: batch.config), asyncio.Semaphore(MAX_AT_ONCE)
    now = readers.now()

    async def with_baselines(watch: Watch, definitions: Sequence[Definition]) -> Watch:
        definition = definitions[(watch.id or 0) - 1]
        if watch.members:
            members = await asyncio.gather(*(with_baselines(member, definitions) for member in watch.members))
            return copy_with(watch, members=tuple(members))
        if watch.baseline_due or not _has_baseline(definition):
            return watch
        try:
            async with room:
                return await readers.with_baseline(definition, watch, secrets, poll=not _begins_alone(watch))
        except Exception:  # the engine meets the same fault, and knows whether to wait it out or end the watch
            return copy_with(watch, baseline_due=watch.id)

    async def prepare(new: NewWatch, admitted: Admitted) -> NewWatch:
        definitions = [each.definition for each in admitted.walk()]
        watch = await with_baselines(new.watch, definitions)
        if (
            first_polls
            and _begins_alone(watch)
            and definitions[0].needs_first_look
            and not KINDS[watch.kind].supervised
        ):
            async with room:
                return NewWatch(watch, new.definitions, await _first_poll(definitions[0], watch, secrets, readers))
        return NewWatch(watch, new.definitions)

    plans = [planned(each, batch, now) for each in batch.watches]
    busy = [
        index for index, top in enumerate(batch.watches) if any(_has_baseline(each.definition) for each in top.walk())
    ]
    for index, new in zip(
        busy, await asyncio.gather(*(prepare(plans[i], batch.watches[i]) for i in busy)), strict=True
    ):
        plans[index] = new
    return plans


def _has_baseline(definition: Definition) -> bool:
    return is_kind(definition.kind) and (definition.needs_first_look or bool(KINDS[definition.kind].baseline))


def _begins_alone(watch: Watch) -> bool:
    """It is in no group, and its first poll comes as soon as it is added."""
    return not (watch.parent or watch.is_group or watch.after or watch.due_at)


async def _first_poll(definition: Definition, watch: Watch, secrets: Secrets, readers: Readers) -> Watch | None:
    from watchtui._home.install import THIS_INSTALL

    begun = copy_with(watch, phase=Phase.RUNNING, deadline=watch.timeout and watch.created_at + watch.timeout)
    try:
        polled, _ = await readers.poll_once(definition, begun, secrets)
    except Exception:  # as for a baseline
        return None
    return None if polled.error and THIS_INSTALL.changed() else polled
