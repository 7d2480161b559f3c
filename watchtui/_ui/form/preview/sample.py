"""Reading the target once, to try conditions on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from watchtui._control.admission import Batch, load_definition
from watchtui._control.trying import try_once
from watchtui._core.conditions import READY, Scope
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.model import Definition
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.verdicts.explanation import spell_warnings
from watchtui._home.paths import Home
from watchtui._system.threads import in_thread
from watchtui._ui.form.draft import typed_secrets

_TEXT_LINES = 1000
_LOG_SECONDS = 3
_IN_NO_LOG = "watchtui0looks0for0the0end"


@dataclass(frozen=True, slots=True)
class Sample:
    """One reading of the target, prepared for showing and for trying conditions."""

    batch: Batch
    # Neither the reading nor the scope is masked. The scope of a log is that of its last line.
    reading: Reading
    scope: Scope
    mask: Mask
    # What has no fields, masked: the first lines of a text, or the last of a log with the newest first.
    lines: tuple[tuple[int, str], ...] = ()
    # The reading's warnings, masked. The definition's are left out, since it was made up only to take the sample.
    warnings: tuple[str, ...] = ()
    # The values of the variables, and the member's name, if the target is the first of a fleet.
    variables: Mapping[str, str] = field(default_factory=dict)
    member: str = ""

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
    if any(KINDS[key].by_line for key in target_keys.keys() & KINDS.keys()):
        # A search for text that is never there is the quickest way to reach the last lines.
        own = {"match": _IN_NO_LOG, "poll_timeout": _LOG_SECONDS}
        return {**target_keys, **own, "timeout": 60, "notify": "off"}
    # Naming ready() makes the reader find out what the default condition would.
    until = (
        "ready() or reachable"
        if any(KINDS[key].until == READY for key in target_keys.keys() & KINDS.keys())
        else "reachable"
    )
    return {**target_keys, "until": until, "timeout": 60, "notify": "off"}


def side_effect(definition: Definition, *, safe_tool: bool) -> str | None:
    """Why reading this target might change something, in which case it is read only when the user says so."""
    if isinstance(definition.target, ToolSpec) and not safe_tool:
        return "This tool may change something"
    return KINDS[definition.kind].side_effect(definition.target)


async def read_sample(batch: Batch, home: Home) -> Sample:
    by_line = KINDS[batch.watches[0].definition.kind].by_line
    watch, reading, mask = await try_once(batch.watches[0], batch, home, everything=not by_line)
    if reading.failure and "file" in batch.watches[0].keys:  # its facts may be known though it is too big to show
        watch, reading, mask = await try_once(batch.watches[0], batch, home)
    hints = spell_warnings([*reading.warnings, *watch.explanation.from_readings], mask)
    return replace(await in_thread(lambda: _as_sample(batch, reading, mask)), warnings=hints)


async def search_log(sample: Sample, definition: Definition, home: Home) -> Reading:
    """The part of a long log in which the definition is decided, or else the last part that there was time for."""
    _, reading, _ = await try_once(replace(sample.batch.watches[0], definition=definition), sample.batch, home)
    return reading


def with_condition(sample: Sample, condition: Mapping[str, object], *, preset: bool) -> Definition:
    """The target that was looked at, with other conditions. Raises Refusal."""
    admitted = sample.batch.watches[0]
    filled = Filler(sample.variables).keys(condition) if sample.variables else dict(condition)
    keys = {key: value for key, value in admitted.keys.items() if key not in ("until", "match")} | filled
    kept = {key: value for key, value in admitted.add_context.preset.items() if preset or key == "capture"}
    return load_definition(
        keys, replace(admitted.add_context, preset=kept), TypedSecrets(sample.batch.environment.hidden)
    )


def _as_sample(batch: Batch, reading: Reading, mask: Mask) -> Sample:
    definition = batch.watches[0].definition
    # A reply's own cookies and tokens are secrets too.
    for secret in typed_secrets({"headers": reading.facts.get("headers")}):
        mask.add(secret)
    text = reading.lines[-1][1] if reading.lines else reading.text
    args = definition.add_context.args if definition.kind == "tool" else None
    scope = Scope(
        text,
        reachable=not reading.failure,
        kind=definition.facts,
        facts=reading.facts,
        args=args,
        parse=definition.parse,
    )
    has_fields = scope.has_fields  # parsed here, off the event loop
    if reading.lines:
        lines = [(number, mask.text(line)) for number, line in reversed(reading.lines[-_TEXT_LINES:])]
    elif scope.text and not has_fields and "\0" not in scope.text:
        lines = list(enumerate(mask.text(scope.text).split("\n", _TEXT_LINES)[:_TEXT_LINES], 1))
    else:
        lines = []
    return Sample(batch, reading, scope, mask, tuple(lines))
