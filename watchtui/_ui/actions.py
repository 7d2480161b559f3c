"""The one table of what can be done from the list. It feeds the bindings, footer, help, palette and key reference."""

from dataclasses import dataclass
from enum import Enum


class Need(Enum):
    """What an action needs. The value is what the user is told when it is lacking."""

    NOTHING = ""
    WATCH = "there is no watch in the list"
    ACTIVE = "it has already ended"
    UNSEEN = "the list has no unseen verdict"
    PAUSED = "it is not paused"
    OUTERMOST = "it is a member of a group; cancel or skip it, or delete the whole group"
    MEMBER = "it is not a member of a group"
    QUESTION = "no question is open"
    NOT_HELD = "it has held"
    UNDO_LEFT = "it has no undo steps"


@dataclass(frozen=True, slots=True)
class Action:
    """One thing that can be done from the list, with its default keys."""

    # Its name under `keys:` in the config, and its method in `Commands`.
    name: str
    keys: tuple[str, ...]
    summary: str
    needs: Need = Need.NOTHING
    # Its word in the footer, where the lowest ranks are the last to be left out.
    label: str = ""
    rank: int = 0
    # It is in the footer only while it applies.
    occasional: bool = False
    # Configs were written before it existed, so it gives up a default key that the user has put to another use.
    yields_keys: bool = False

    @property
    def title(self) -> str:
        return self.summary[0].upper() + self.summary[1:]


def _while_it_applies(name: str, key: str, summary: str, needs: Need, label: str) -> Action:
    return Action(name, (key,), summary, needs, label, rank=1, occasional=True, yields_keys=True)


GROUPS = {
    "Watches": (
        Action("new", ("n",), "start a new watch", label="new", rank=3),
        Action("details", ("enter",), "open details, or the failure", Need.WATCH, "details", 2),
        Action("cancel", ("x",), "cancel", Need.ACTIVE, "cancel", 3),
        Action("delete", ("d",), "delete", Need.OUTERMOST, "delete", 9),
        Action("poll_now", ("r",), "poll now", Need.ACTIVE, "poll now", 10),
        Action("extend", ("+",), "extend the deadline", Need.ACTIVE, "extend", 7),
        Action("pause", ("p",), "pause", Need.ACTIVE, "pause", 11, yields_keys=True),
        Action("resume", ("P",), "resume", Need.PAUSED, "resume", 2, occasional=True, yields_keys=True),
        Action("edit", ("E",), "edit", Need.ACTIVE, "edit", 8, yields_keys=True),
        Action("edit_copy", ("e",), "edit as a copy", Need.WATCH),
        Action("run_again", ("R",), "run again", Need.WATCH, "again", 13),
        Action("note", ("N",), "add a note", Need.WATCH, "note", 14, yields_keys=True),
        Action("save", ("W",), "save the definition", Need.WATCH, yields_keys=True),
    ),
    "Groups and runbooks": (
        Action("unfold", ("l", "right"), "show the members", Need.WATCH, "open", 4, occasional=True, yields_keys=True),
        Action("fold", ("h", "left"), "hide the members", Need.WATCH, "fold", 4, occasional=True, yields_keys=True),
        Action("skip", ("X",), "skip", Need.MEMBER, "skip", 2, occasional=True, yields_keys=True),
        _while_it_applies("approve", "a", "approve", Need.QUESTION, ""),
        _while_it_applies("reject", "A", "reject", Need.QUESTION, ""),
        _while_it_applies("run_failed", "F", "retry what didn't hold", Need.NOT_HELD, "retry"),
        _while_it_applies("roll_back", "B", "roll back", Need.UNDO_LEFT, "roll back"),
    ),
    "Copy": (
        Action("copy_receipt", ("c",), "copy a receipt", Need.WATCH, "receipt", 12),
        Action("copy_report", ("C",), "copy the report", yields_keys=True),
        Action("copy_yaml", ("Y",), "copy as YAML", Need.WATCH),
        Action("copy_command", ("w",), "copy as a wait command", Need.WATCH),
    ),
    "List": (
        Action("filter", ("/",), "filter", label="filter", rank=6),
        Action("clauses", ("v",), "show or hide the clauses", Need.WATCH, yields_keys=True),
        Action("sort", ("s",), "sort by the next column"),
        Action("reverse", ("S",), "reverse the order"),
        Action("mark", ("space",), "mark or unmark", Need.WATCH),
        Action("mark_all", ("ctrl+a",), "mark all that are listed", Need.WATCH),
        Action("next_unseen", ("u",), "go to an unseen verdict", Need.UNSEEN),
        Action("all_seen", ("U",), "count all as seen", Need.UNSEEN),
        Action("clear_ended", ("D",), "clear ended, seen watches", Need.WATCH),
        Action("back", ("escape",), "drop marks, filter, digest"),
    ),
    "Dashboard": (
        Action("palette", (":", "ctrl+p"), "command palette"),
        Action("theme", ("t",), "choose a theme"),
        Action("help", ("?",), "show the keys", label="help"),
        Action("quit", ("q", "ctrl+c"), "quit; watches go on", label="quit"),
    ),
    "Move": (
        Action("down", ("j", "down"), "next watch"),
        Action("up", ("k", "up"), "previous watch"),
        Action("first", ("g", "home"), "first watch"),
        Action("last", ("G", "end"), "last watch"),
        Action("page_down", ("pagedown", "ctrl+f"), "a page down"),
        Action("page_up", ("pageup", "ctrl+b"), "a page up"),
    ),
}
ACTIONS = {action.name: action for group in GROUPS.values() for action in group}
