"""What the commands that go to the database share. They run in workers, so a locked one cannot freeze the screen."""

from collections.abc import Awaitable, Callable, Sequence

from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.text.plurals import counted
from watchtui._store.summaries import Summary
from watchtui._ui.main.view import MainView
from watchtui._ui.phrases import listed
from watchtui._ui.services import Services

# It returns what to tell the user, if anything.
Command = Callable[[], Awaitable[str | None]]


class CommandBase:
    """Asking a question, and running a command in the background."""

    def __init__(self, screen: MainView, services: Services) -> None:
        self._screen = screen
        self._services = services
        self._database = services.database

    def _ask(
        self, question: str, chosen: Sequence[Summary], consequence: str, command: Command, kill: Command | None = None
    ) -> Awaitable[None]:
        """`kill` is offered as a third answer."""
        from watchtui._ui.dialogs.confirm import Answer, ConfirmDialog

        def answered(answer: Answer | None) -> None:
            if picked := {Answer.YES: command, Answer.KILL: kill}.get(answer or Answer.NO):
                self._run(picked)

        if not (len(chosen) == 1 and chosen[0].name in question):
            consequence = f"{listed([watch.name for watch in chosen])}\n{consequence}"
        return self._screen.app.push_screen(ConfirmDialog(question, consequence, offer_kill=bool(kill)), answered)

    def _prompt(self, question: str, suggestion: str, hint: str, accept: Callable[[str], None]) -> Awaitable[None]:
        from watchtui._ui.dialogs.prompt import PromptDialog

        return self._screen.app.push_screen(PromptDialog(question, suggestion, hint, accept))

    def _run(self, command: Command) -> None:
        """Run a command in the background, and toast its report or its error."""

        async def run() -> None:
            try:
                if report := await command():
                    self._services.toast(report)
            except (WatchtuiError, OSError) as error:
                self._services.toast(error_text(error), "error")
            self._services.feed.wake()

        self._screen.app.run_worker(run(), group="db_commands")

    def _ids(self, chosen: Sequence[Summary]) -> list[int]:
        """Without those that someone else has deleted while the question was open."""
        return [watch.id for watch in chosen if watch.id in self._screen.board.watches]


def error_text(error: Exception) -> str:
    """Without advice about flags, which can't be given here."""
    return str(error).removesuffix(f"; {error.flag_advice}") if isinstance(error, Refusal) else str(error)


def named(chosen: Sequence[Summary]) -> str:
    return chosen[0].name if len(chosen) == 1 else counted(len(chosen), "watch")
