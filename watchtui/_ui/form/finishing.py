"""What Enter does: it starts the watch or saves the edit, once anything doubtful has been agreed to."""

from collections.abc import Callable

from watchtui._control.admission import Batch
from watchtui._control.editing import edit
from watchtui._control.new_watches import planned
from watchtui._core.reports.plan import plan_lines
from watchtui._core.text.printable import cut
from watchtui._core.watch import JOB_KINDS
from watchtui._system.threads import in_thread
from watchtui._ui.form.answers import changes_of, draft_of, without_values
from watchtui._ui.form.fields import FormFields
from watchtui._ui.form.submit import admitted, jobs_run_before, start
from watchtui._ui.phrases import listed
from watchtui._ui.services import FormServices


class NeedsAgreement(Exception):
    """Its text says what a second Enter would agree to."""


class NeedsReview(Exception):
    """A saved runbook starts only after its dry run has been shown."""

    def __init__(self, batch: Batch, now: float) -> None:
        plans = [planned(top, batch, now) for top in batch.watches]
        self.batch = batch
        self.question = f"Start {listed([new.watch.name for new in plans])}?"
        self.plan = [line for new in plans for line in plan_lines(new.watch, dict(enumerate(new.definitions, 1)))]


class Finisher:
    """Starts or saves what the form says, and remembers what the user has been told."""

    def __init__(self, services: FormServices, inputs: FormFields, warn: Callable[[str], None]) -> None:
        self._services, self._inputs, self._warn = services, inputs, warn
        # Each question that was asked, with the target that it was about.
        self._told: set[tuple[str, str]] = set()

    def agree_to_kind(self) -> None:
        """Whoever has tried the target knows what kind it is taken for."""
        self._told.add((self._about_kind(), self._inputs.guess.target))

    async def finish(self) -> int | None:
        """The watch's id, or None for an edit that changes nothing.

        Raises NeedsAgreement, NeedsReview or WatchtuiError.
        """
        inputs, services = self._inputs, self._services
        if watch := inputs.original.editing:
            return await self._save(watch.id or 0)
        if inputs.guess.guessed and inputs.guess.side_effect:
            self._tell(self._about_kind())
        if open_ones := without_values(inputs):
            self._tell(f"{open_ones[0]} has no values, so it stays in the target as it is typed. Enter agrees.")
        batch = await admitted(services, draft_of(inputs), inputs.original.stored)
        if inputs.original.stored and (names := await jobs_run_before(services, batch)):
            self._tell(f"This runs a job again: {cut(', '.join(names), 80)}. Enter agrees.")
        if inputs.guess.saved and any(each.members or each.definition.kind in JOB_KINDS for each in batch.watches):
            raise await in_thread(lambda: NeedsReview(batch, services.database.now()))
        return await start(services, batch)

    async def _save(self, watch_id: int) -> int | None:
        if not (changes := changes_of(self._inputs)):
            return None
        edited = await edit(self._services.database, watch_id, changes, start=False)
        if edited.warnings:
            self._warn("\n".join(edited.warnings))
        return watch_id

    def _about_kind(self) -> str:
        guess = self._inputs.guess
        effect = "Target will run as a shell command" if guess.kind == "command" else guess.side_effect
        return f"{effect}. Enter agrees; ^T changes the kind."

    def _tell(self, text: str) -> None:
        if (told := (text, self._inputs.guess.target)) not in self._told:
            self._told.add(told)
            raise NeedsAgreement(text)
