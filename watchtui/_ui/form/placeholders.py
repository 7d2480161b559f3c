"""What the empty form says: which fields come first, and what an empty one stands for."""

from collections.abc import Mapping, Sequence

from textual.content import Content

from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.manifest.parameters import Parameter
from watchtui._core.definitions.options import FAILURE_KEYS, SUCCESS_KEYS
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.option import Belongs, Option, Section
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.values import spell
from watchtui._ui.form.draft import texts_of
from watchtui._ui.form.target_guess import TargetGuess
from watchtui._ui.phrases import kind_nouns
from watchtui._ui.text import safe

KEPT = "the original's cases are kept"
TARGET_HELP = "Also {host} for a fleet, @saved, job: ./backup.sh, or a pasted curl."
# It fits the Target field at 80 columns, and beside the reply at 120.
TARGET_PLACEHOLDER = kind_nouns(54, articles=False)

_CONDITION_EXAMPLES = (
    ("a value", 'result == "SUCCESS" and not building'),
    ("one of several", 'state in ["error", "rolled-back"]'),
    ("every item", 'all(p.phase == "Running" for p in items)'),
    ("a number", "default(status.ready, 0) >= spec.replicas"),
    ("a version", 'version(firmware) >= version("7.10")'),
    ("text", '"ready" in text or matches(text, "took \\d+")'),
    ("a change", "changed(build)"),
    ("no change", "unchanged(status) >= 30"),
    ("a copy's end", "file.quiet >= 30"),
    ("a removal", "gone()"),
)

_NOT_POLLED = ("approve", "sleep")
_ALWAYS = ("until", "fail_when", "timeout", "every", "name")
VALUES_HELP = "One member for each value. Several variables give every combination."
VALUES_PLACEHOLDER = "web1,web2 or web{01..12} or @hosts.txt"
# What the form can change of a saved definition.
OVER_SAVED = ("timeout", "name", "notify", "after", "at", "rollback", "each")


def label(option: Option) -> str:
    return {"ssh": "SSH host", "ok_codes": "OK codes"}.get(option.key) or option.key.replace("_", " ").capitalize()


def default_timeout(guess: TargetGuess) -> str:
    """A saved definition and a `sleep` have their own, and a job has the same as under `watchtui exec`."""
    return "" if guess.saved or guess.kind == "sleep" else "24h" if guess.kind == "exec" else "30m"


def applies(option: Option, guess: TargetGuess) -> bool:
    kind = guess.kind
    if guess.saved:
        return option.key in OVER_SAVED
    if option.key == "serve":
        return kind not in ("serve", *_NOT_POLLED)
    if kind in _NOT_POLLED and _is_about_polls(option):
        return False
    if option.key == "count":
        return kind is not None and KINDS[kind].by_line
    return not option.inside or kind in option.inside


def _is_about_polls(option: Option) -> bool:
    return option.section in (Section.CONDITION, Section.READING, Section.LIMIT) and option.belongs is not Belongs.GROUP


def is_common(option: Option, kind: str | None) -> bool:
    return option.key in _ALWAYS or (kind is not None and option.key in KINDS[kind].common_keys)


def place(option: Option) -> int:
    """The order of the fields: those always shown, the kinds' common keys, their other keys, then the rest."""
    order = (*_ALWAYS, *(key for kind in KINDS.values() for key in kind.common_keys), "count")
    return order.index(option.key) if option.key in order else len(order) + (not option.inside)


def as_declared(option: Option, kind: str | None) -> Option:
    """Kinds that share a key may each give it their own help and placeholder."""
    return next((own for own in (KINDS[kind].options if kind else ()) if own.key == option.key), option)


def for_option(option: Option) -> str:
    if option.key == "serve":
        return "a server to start first: " + KINDS["serve"].example
    return option.metavar.strip("'").lower() if option.placeholder is None else option.placeholder


def placeholders(kind: str | None, preset: Mapping[str, object]) -> dict[str, str]:
    """Those that depend on the kind or the preset. The others are each key's `Option.placeholder`."""
    found = {}
    if kind:
        found["every"] = spell_duration(KINDS[kind].every)
        if until := KINDS[kind].until or 'a condition, such as "ready" in text' * KINDS[kind].by_line:
            found["until"] = until
    return found | {key: "preset: " + ", ".join(texts) for key, texts in texts_of(preset).items()}


def for_parameter(parameter: Parameter) -> str:
    if parameter.default not in (None, "") and not parameter.secret:
        return spell(parameter.default)
    return ("required" if parameter.required else "optional") + (
        f": {parameter.description}" if parameter.description else ""
    )


def folded(labels: Sequence[str], filled: Sequence[str]) -> Content:
    """The line that stands for the folded fields."""
    set_ones = safe(f"{', '.join(filled)} (set), ", "bold") if filled else ""
    rest = ", ".join(label for label in labels if label not in filled)
    return Content.assemble(safe("^O", "bold $text-accent"), " more: ", set_ones, rest)


def table(rows: Sequence[tuple[str, str]]) -> Content:
    width = max((len(name) for name, _ in rows), default=0) + 2
    return Content("\n").join(safe(name.ljust(width), "$text-primary") + safe(text) for name, text in rows)


def about(tool: Tool) -> Content:
    """Its description and its preset, in full."""
    preset = texts_of(tool.preset)
    keys = [key for key in (*SUCCESS_KEYS, *FAILURE_KEYS) if key in preset]
    lines = [safe(f"{key}: ", "$text-primary") + safe(preset[key][0]) for key in keys]
    return Content("\n").join([safe(tool.description or tool.name, "bold"), *lines])


def cheat_sheet(tool: Tool | None) -> Content:
    """What a wide screen has room for under the fields."""
    return about(tool) if tool else safe("Conditions", "bold") + "\n" + table(_CONDITION_EXAMPLES)
