"""Making `undo` and `cleanup` steps members of a group, so that they are watches like any other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from watchtui._core.definitions.expanded import Expanded
from watchtui._core.membership import Role

# The keys that a watch leaves to the group that is made to wrap it, and those that both have.
_MOVED_OUT = ("notify", "on_done", "on_fail", "after", "rollback")
_SHARED = ("name", "timeout", "origin")
# A guard that is put up again says nothing, and waits for no time of day.
_NOT_REPEATED = ("notify", "on_done", "on_fail")


def placed(member: Expanded, **changes: object) -> Expanded:
    return replace(member, placement=member.placement._replace(**changes))  # type: ignore[arg-type]


def with_role(member: Expanded, role: Role) -> Expanded:
    """The plain steps inside it get the role too."""
    members = tuple(with_role(each, role) if each.placement.role is Role.STEP else each for each in member.members)
    return placed(replace(member, members=members), role=role)


def with_unwinding(steps: Sequence[Expanded], serials: Iterator[int]) -> tuple[Expanded, ...]:
    """The members of a `steps` group: its steps, and then what unwinds them, in the order in which that would run."""
    laid_out: list[Expanded] = []
    guards: list[Expanded] = []
    unwinding: list[Expanded] = []
    undone_later = False
    for step in reversed(steps):
        partners = {"undo": step.undo, "cleanup": step.cleanup}
        has_undo = bool(step.undo) or any(each.placement.links.undo for each in step.walk())
        if step.cleanup and not has_undo and undone_later:
            renumbered = {each.placement.serial: next(serials) for each in (*step.walk(), *step.cleanup.walk())}
            partners["again"] = with_role(_copied(step, renumbered), Role.UNDO)
            partners["cleanup_again"] = _copied(step.cleanup, renumbered)
        found = {link: member for link, member in partners.items() if member}
        guards += [member for link, member in found.items() if link == "again"]
        unwinding += [member for link, member in found.items() if link != "again"]
        undone_later |= has_undo
        links = step.placement.links._replace(**{link: member.placement.serial for link, member in found.items()})  # type: ignore[arg-type]
        laid_out.append(placed(replace(step, undo=None, cleanup=None), links=links))
    return (*reversed(laid_out), *reversed(guards), *unwinding)


def standing_alone(watch: Expanded, serials: Iterator[int]) -> Expanded:
    """A watch that is no step gets a `steps` group of its own, if it has an `undo` or a `cleanup`."""
    if not (watch.undo or watch.cleanup):
        return watch
    outer, inner = split_off_wrapper(watch, "steps", next(serials))
    return replace(outer, members=with_unwinding([inner], serials))


def split_off_wrapper(watch: Expanded, form: str, serial: int) -> tuple[Expanded, Expanded]:
    """A group that speaks for the watch and has no members yet, and the watch as its member."""
    outer_keys = {key: value for key, value in watch.keys.items() if key in (*_MOVED_OUT, *_SHARED)}
    in_actions = tuple(use._replace(required=False) for use in watch.placement.links.values)
    outer = Expanded(
        {**outer_keys, "group": form},
        {key: value for key, value in watch.concealed.items() if key in outer_keys},
        watch.variables,
        watch.defaults,
        placement=watch.placement._replace(
            serial=serial, wraps=True, links=watch.placement.links._replace(values=in_actions)
        ),
    )
    return outer, placed(_without(watch, _MOVED_OUT), at=None)


def _without(watch: Expanded, keys: Sequence[str]) -> Expanded:
    return replace(
        watch,
        keys={key: value for key, value in watch.keys.items() if key not in keys},
        concealed={key: value for key, value in watch.concealed.items() if key not in keys},
        template=watch.template and {key: value for key, value in watch.template.items() if key not in keys},
        stand_in=watch.stand_in and _without(watch.stand_in, keys),
    )


def _copied(watch: Expanded, renumbered: dict[int, int]) -> Expanded:
    """A spare copy. Its links to what is copied with it lead to those copies."""
    links = watch.placement.links
    moved = {name: renumbered[link] for name, link in links._asdict().items() if isinstance(link, int)}
    values = tuple(use._replace(source=renumbered.get(use.source, use.source)) for use in links.values)
    members = tuple(_copied(member, renumbered) for member in watch.members)
    copy = replace(_without(watch, _NOT_REPEATED), members=members, undo=None, cleanup=None)
    links = links._replace(**moved)._replace(values=values)  # type: ignore[arg-type]
    return placed(copy, serial=renumbered[watch.placement.serial], links=links, spare=True, at=None)
