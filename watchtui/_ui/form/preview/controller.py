"""The live part of the form: it reads the target, and tries the conditions on the reading as they are typed."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from textual.content import Content

from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.options import SUCCESS_KEYS, nest
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.patterns import compile_pattern
from watchtui._ui.form.answers import mask_of, target_draft, without_flag_advice, without_values
from watchtui._ui.form.completers import CONDITIONS
from watchtui._ui.form.completing import complete_name
from watchtui._ui.form.fields import FormFields
from watchtui._ui.form.preview.fleet import Fleet, fleet_of
from watchtui._ui.form.preview.pane import Reply
from watchtui._ui.form.preview.sample import Sample, for_sampling, read_sample, side_effect
from watchtui._ui.form.preview.trial import PreviewLine, Tone, try_condition
from watchtui._ui.form.preview.warnings import warnings_by_field
from watchtui._ui.form.submit import Draft, admitted
from watchtui._ui.services import FormServices
from watchtui._ui.text import safe

_TRIED = ("until", "contains", "match", "fail_when", "fail_contains", "fail_match")


class _Trial(NamedTuple):
    """The keys that were last tried for a field, and what was found."""

    given: Mapping[str, object]
    findings: list[PreviewLine]


class Preview:
    """Takes the sample, and keeps the notes under the fields up to date."""

    def __init__(self, services: FormServices, inputs: FormFields, reply: Reply) -> None:
        self._services, self._inputs, self._reply, self._copy_of = services, inputs, reply, inputs.original.stored
        self.sample: Sample | None = None
        # The target whose reply is in the pane.
        self._sampled: Draft | None = None
        # By field, what was last tried on this sample.
        self._tried: dict[str, _Trial] = {}
        self._changed = asyncio.Event()

    def complete(self, typed: str) -> tuple[Sequence[str], int]:
        if self.sample:
            return complete_name(typed, self.sample.scope, self.sample.mask)
        kind = self._inputs.guess.kind
        return complete_name(
            typed, Scope(None, reachable=None, kind=kind if kind and KINDS[kind].facts else None), Mask()
        )

    def notice_edit(self) -> None:
        """A reading of another target than the one in the form would mislead, so it goes at once."""
        if self._sampled is None or self._sampled != self._target():
            self._forget()
        self._changed.set()

    def _forget(self) -> None:
        self._reply.workers.cancel_group(self._reply, "sample")
        self._sampled = self.sample = None
        if self._inputs.original.editing and not self._inputs.guess.kind:
            self._reply.show_unread("To change a member's conditions, unfold the group and edit that member.", None)
        else:
            self._reply.show_waiting(self._inputs.guess)

    def _target(self) -> Draft | None:
        try:
            return target_draft(self._inputs)
        except Refusal:
            return None

    def read(self, *, asked: bool) -> None:
        """Unless the user has `asked`, a target is read only once, and only if that is harmless."""
        guess = self._inputs.guess
        has_members = self._inputs.original.editing or any(self._inputs.fields[key].texts for key in ("steps", "all"))
        if guess.saved or guess.supervised or guess.kind in ("approve", "sleep") or (has_members and not guess.kind):
            return
        if not asked and (open_ones := without_values(self._inputs)):
            self._reply.show_unread(f"The first member is read once {open_ones[0]} has its values.", guess.tool)
            return
        try:
            draft = target_draft(self._inputs)
        except Refusal as refusal:
            if asked or guess.target:
                self._reply.show_unread(mask_of(self._inputs).text(without_flag_advice(refusal)), guess.tool)
            return
        if asked or draft != self._sampled:
            self._sampled, self.sample = draft, None
            self._changed.set()
            self._reply.run_worker(self._read(draft, asked), group="sample", exclusive=True)

    async def _read(self, draft: Draft, asked: bool) -> None:
        services, tool = self._services, self._inputs.guess.tool
        try:
            fleet = await fleet_of(services, draft, self._copy_of)
            batch = await admitted(
                services, fleet.first_member(draft._replace(keys=for_sampling(draft.keys))), self._copy_of
            )
            effect = side_effect(batch.watches[0].definition, safe_tool=bool(tool and tool.is_safe(services.config)))
            if effect and not asked:
                self._reply.show_side_effect(effect, tool, job_advice="command" in draft.keys)
                return
            self._reply.show_reading(tool)
            self.sample = replace(
                await read_sample(batch, services.home), variables=fleet.first, member=fleet.first_name
            )
        except WatchtuiError as error:
            self._reply.show_unread(mask_of(self._inputs).text(_problem(error)), tool)
            return
        self._tried.clear()
        self._reply.show_sample(self.sample)
        self._changed.set()

    async def keep_trying(self) -> None:
        """One round at a time: what is typed during a slow one waits for the next, rather than piling up threads."""
        while await self._changed.wait():
            self._changed.clear()
            fleet = await self._count_members()
            said = set(self.sample.warnings if self.sample else ())
            for key in _TRIED:
                findings = [each for each in await self._try(key, fleet) if not (each.once and each.text in said)]
                said.update(each.text for each in findings)
                if self._changed.is_set():
                    break
                self._inputs.fields[key].remark(Content("\n").join(map(self._render, findings)))
            else:
                await self._warn(fleet)

    async def _count_members(self) -> Fleet:
        """Say under each variable's values how many they are, or what is wrong with them."""
        fleet, notes = Fleet({}, {}), {}
        try:
            fleet = await fleet_of(self._services, target_draft(self._inputs), self._copy_of)
        except Refusal as refusal:
            if refusal.keys[:1] == ("each",):
                finding = PreviewLine(Tone.UNKNOWN, mask_of(self._inputs).text(refusal.problem))
                notes[refusal.keys[-1]] = self._render(finding)
        for name in fleet.columns:
            notes[name] = safe(fleet.describe(name, self._services.glyphs.ellipsis), "$text-muted")
        for name, field in self._inputs.variables.fields.items():
            field.remark(notes.pop(name, Content()))
        self._inputs.fields["each"].remark(Content("\n").join(notes.values()))
        return fleet

    async def _warn(self, fleet: Fleet) -> None:
        warnings = await warnings_by_field(self._services, self._inputs, self.sample, fleet)
        for field in () if self._changed.is_set() else self._inputs.every_field():
            findings = (PreviewLine(Tone.WARNING, text) for text in warnings.get(field, ()))
            field.warn(Content("\n").join(map(self._render, findings)))

    async def _try(self, key: str, fleet: Fleet) -> list[PreviewLine]:
        fields = self._inputs.fields
        texts = [] if self._inputs.guess.saved else fields[key].texts
        # An empty Until stands for the default, unless the condition is given in another way.
        if not texts and (key != "until" or any(fields[other].texts for other in SUCCESS_KEYS)):
            return []
        try:
            if self.sample:
                counts = key in SUCCESS_KEYS and KINDS[self.sample.definition.kind].by_line
                names = (key, "capture", "count") if counts else (key, "capture")
                given = {name: fields[name].texts for name in names if fields[name].texts}
                return await self._try_once(key, self.sample, nest(given))
            for text in (str(Filler(fleet.first).keys({key: typed}).get(key, typed)) for typed in texts):
                if key in CONDITIONS:
                    Condition.parse(text)
                elif key.endswith("match"):
                    compile_pattern(text)
        except WatchtuiError as error:
            mask = self.sample.mask if self.sample else mask_of(self._inputs)
            return [PreviewLine(Tone.UNKNOWN, mask.text(_problem(error)))] if texts else []
        return []

    async def _try_once(self, key: str, sample: Sample, given: Mapping[str, object]) -> list[PreviewLine]:
        last = self._tried.get(key)
        if last is None or last.given != given:
            last = _Trial(given, await try_condition(sample, given, self._services.home))
            if sample is self.sample:
                self._tried[key] = last
        return last.findings

    def _render(self, finding: PreviewLine) -> Content:
        glyphs = self._services.glyphs
        glyph, style = {
            Tone.FALSE: (glyphs.false, "$text-muted"),
            Tone.UNKNOWN: (glyphs.unknown, "$text-muted"),
            Tone.WARNING: (glyphs.warning, "$text-warning"),
        }[finding.tone]
        return safe(f"{glyph} {finding.text}", style)


def _problem(error: WatchtuiError) -> str:
    return error.problem if isinstance(error, Refusal) else str(error)
