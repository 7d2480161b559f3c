"""What a group's failure came from, and what has been done about it: the rollback, and jobs that still run."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from watchtui._core.membership import Role, Rollback
from watchtui._core.phases import FOLLOWED, Phase
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.undo_record import not_cleaned_up, not_undone
from watchtui._core.verdicts.groups.wording import Located, cause_of, failed_unwinding
from watchtui._core.watch import State, Watch
from watchtui._ui import tones
from watchtui._ui.details.members import cause_in_words
from watchtui._ui.main.pane.blocks import Block, Rank, wrapped
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.phrases import listed, paths_in_words
from watchtui._ui.text import safe

_MOST_CAUSES = 6


def cause_blocks(found: Sequence[Located], scene: Scene, *, others: bool) -> Iterator[Block]:
    """The first cause with its path, or with `others` the rest. Members with the same cause are counted together."""
    alike: dict[str, list[Located]] = {}
    for each in found:
        alike.setdefault(cause_of(each.watch), []).append(each)
    for cause, (first, *same) in list(alike.items())[slice(1, _MOST_CAUSES) if others else slice(1)]:
        if not others and (tail := [line.text.plain.strip() for line in scene.subject.tail if line.text.plain.strip()]):
            cause = cause.removesuffix(f": {tail[-1]}")  # it stands just below
        line = Content.assemble(
            (f"{scene.glyphs.false} ", f"bold {tones.BAD}"),
            safe(first.name + f" (and {len(same):,} more)" * bool(same), "bold"),
            safe(f": {cause}", tones.BAD),
        )
        ranks = (Rank.USEFUL, Rank.OPTIONAL) if others else (Rank.NEWS, Rank.IMPORTANT, Rank.USEFUL)
        yield wrapped(line, scene.width, *ranks)


def rollback_blocks(group: Watch, scene: Scene) -> Iterator[Block]:
    """Whether it is rolling back, has done so, has failed to, or has left things as they are."""
    if not (group.policy and group.policy.unwinds and group.begun):
        return
    for headline, tone, words in _aftermath(group, scene):
        yield wrapped(safe(headline, f"bold {tone}") + safe(words), scene.width, Rank.NEWS, Rank.USEFUL)


def _aftermath(group: Watch, scene: Scene) -> Iterator[tuple[str, str, str]]:
    everyone, undone = scene.subject.everyone, scene.glyphs.undone
    if now := scene.subject.unwinding:
        doing = paths_in_words([each.path for each in now], 2)
        if now[0].watch.role is Role.UNDO:
            yield f"{undone} rolling back", tones.WARNING, f": {doing}"
        else:
            yield f"{scene.glyphs.active} cleaning up", tones.BUSY, f": {doing}"
    elif group.unwinding:
        yield f"{scene.glyphs.warning} {group.sees}", tones.WARNING, ""
    is_trouble = any(each.watch.role.unwinds and (each.watch.went_badly or each.watch.no_undo) for each in everyone)
    failed = failed_unwinding(group, Role.UNDO) if is_trouble or group.rollback is Rollback.FAILED else []
    if failed or group.rollback is Rollback.FAILED:
        why = f"{failed[0].name}: {cause_of(failed[0].watch)}" if failed else "a job that was given up still runs"
        yield f"{scene.glyphs.false} ROLLBACK FAILED", tones.BAD, f": {why}"
    elif group.rollback is Rollback.DONE:
        steps = sum(
            each.watch.state is State.DONE and each.watch.role is Role.UNDO
            for each in everyone
            if not (each.watch.members or each.watch.spare)
        )
        yield f"{undone} rolled back", tones.GOOD, f": {counted(steps, 'undo step')} held"
    if group.active:
        return
    if later := scene.subject.later_run:
        what = "a rollback" if later.rollback_of else "a retry"
        yield f"{scene.glyphs.arrow} watch {later.id} went on from here", tones.BUSY, f": {what}, {later.status}"
        return
    paths = {each.watch.id: each.path or (group.name,) for each in everyone}
    if group.state is not State.DONE and (left := [paths[step.id] for step in not_undone(group)]):
        key = scene.keymap.first("roll_back")
        yield (
            f"{scene.glyphs.warning} not undone",
            tones.WARNING,
            ": " + scene.joined(paths_in_words(left, 3), key and f"{key} rolls back"),
        )
    for each in failed_unwinding(group, Role.CLEANUP)[:1] if is_trouble else ():
        if each.watch.id != scene.subject.focus.watch.id:
            yield f"{scene.glyphs.false} cleanup failed", tones.BAD, f": {each.name}: {cause_in_words(each.watch)}"
    if left := [paths[step.id] for step in not_cleaned_up(group)]:
        yield f"{scene.glyphs.warning} not cleaned up", tones.WARNING, f": {paths_in_words(left, 3)}"


def left_running(scene: Scene) -> Iterator[Block]:
    """The jobs that have outlived their verdicts."""
    jobs = [each for each in scene.subject.everyone if each.watch.phase in FOLLOWED and each.watch.is_job]
    key = scene.keymap.first("cancel")
    for phase, words, tone in (
        (Phase.OUTLIVED, "the job still runs", tones.WARNING),
        (Phase.KILLING, "the job is being ended", tones.WARNING),
        (Phase.SERVING, "the server is left running", tones.BUSY),
    ):
        if found := [each for each in jobs if each.watch.phase is phase]:
            whose = f": {listed([each.name for each in found], 2)}" if found[0].path else ""
            # On a group that is active, the key would cancel all of it.
            can_kill = key and phase is not Phase.KILLING and not scene.subject.watch.active
            line = safe(f"{scene.glyphs.warning} {words}", f"bold {tone}") + safe(whose)
            line += safe(f" {scene.glyphs.separator} {key} kills it" if can_kill else "")
            yield wrapped(line, scene.width, Rank.NEWS, Rank.OPTIONAL)
