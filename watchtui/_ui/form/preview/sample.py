"""Reading the target once, to try conditions on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from watchtui._control.admission import Batch, load_definition
from watchtui._core.conditions import Scope
from watchtui._core.definitions.model import Definition
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._home.paths import Home
from watchtui._runner.foreground import poll_once
from watchtui._system.threads import in_thread

RUNS_A_COMMAND = "This runs as a command"
_TEXT_LINES = 1000
_LOG_SECONDS = 3
_IN_NO_LOG = "watchtui0looks0for0the0end"


@dataclass(frozen=True, slots=True)
class Sample:
    batch: Batch
    # Neither the reading nor the scope is masked. The scope of a log is that of its last line.
    reading: Reading
    scope: Scope
    mask: Mask
    # What is not JSON, masked: the first lines of a text, or the last of a log with the newest first.
    lines: tuple[tuple[int, str], ...] = ()
    # Masked. Those of the definition are left out, since this one was made up for the look.
    warnings: tuple[str, ...] = ()

    @property
    def definition(self) -> Definition:
        return self.batch.watches[0].definition

    @property
    def partial(self) -> bool:
        """Whether this is a log that has more lines than the reading holds."""
        lines = self.reading.lines
        return self.reading.more or bool(lines and len(lines) < lines[-1][0])


def for_sampling(target_keys: Mapping[str, object]) -> dict[str, object]:
    """A whole definition for the target alone."""
    if "log" in target_keys:  # searching for what isn't there is the quick way to its last lines
        own = {"match": _IN_NO_LOG, "poll_timeout": _LOG_SECONDS}
        return {**target_keys, **own, "timeout": 60, "notify": "off"}
    return {**target_keys, "until": "reachable", "timeout": 60, "notify": "off"}


def hazard(definition: Definition, *, safe_tool: bool) -> str | None:
    """Why reading this target might change something, in which case it is read only when the user says so."""
    match definition.target:
        case CommandSpec():
            return RUNS_A_COMMAND
        case HttpSpec(method=method) if method not in ("GET", "HEAD"):
            return f"A {method} may change something"
        case ToolSpec() if not safe_tool:
            return "This tool may change something"
    return None


async def read_sample(batch: Batch, home: Home) -> Sample:
    watch, reading, mask = await poll_once(batch.watches[0], batch, home, everything="log" not in batch.watches[0].keys)
    if reading.failure and "file" in batch.watches[0].keys:  # its facts may be known though it is too big to show
        watch, reading, mask = await poll_once(batch.watches[0], batch, home)
    return replace(await in_thread(lambda: _digest(batch, reading, mask)), warnings=watch.explanation.from_readings)


async def search_log(look: Sample, definition: Definition, home: Home) -> Reading:
    """The part of a long log in which the definition is decided, or else the last part that there was time for."""
    _, reading, _ = await poll_once(replace(look.batch.watches[0], definition=definition), look.batch, home)
    return reading


def with_condition(look: Sample, condition: Mapping[str, object], *, preset: bool) -> Definition:
    """The target that was looked at, with other conditions. Raises Refusal."""
    admitted = look.batch.watches[0]
    keys = {key: value for key, value in admitted.keys.items() if key not in ("until", "match")} | dict(condition)
    kept = {key: value for key, value in admitted.connector_defaults.preset.items() if preset or key == "capture"}
    return load_definition(
        keys, replace(admitted.connector_defaults, preset=kept), TypedSecrets(look.batch.environment.hidden)
    )


def _digest(batch: Batch, reading: Reading, mask: Mask) -> Sample:
    definition = batch.watches[0].definition
    # A reply's own cookies and tokens are secrets too.
    for secret in typed_secrets({"headers": reading.facts.get("headers")}):
        mask.add(secret)
    text = reading.lines[-1][1] if reading.lines else reading.text
    args = definition.connector_defaults.args if definition.kind == "tool" else None
    scope = Scope(text, reachable=not reading.failure, kind=definition.facts, facts=reading.facts, args=args)
    is_json = scope.is_json  # parsed here, off the event loop
    if reading.lines:
        lines = [(number, mask.text(line)) for number, line in reversed(reading.lines[-_TEXT_LINES:])]
    elif scope.text and not is_json and "\0" not in scope.text:
        lines = list(enumerate(mask.text(scope.text).split("\n", _TEXT_LINES)[:_TEXT_LINES], 1))
    else:
        lines = []
    return Sample(batch, reading, scope, mask, tuple(lines))


def typed_secrets(data: object) -> list[str]:
    hidden = TypedSecrets()
    hidden.conceal(data)
    return list(hidden.values.values())
