"""The live part of the form: it reads the target, and tries the conditions on the reading as they are typed."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.content import Content

from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.options import SUCCESS_KEYS, nest
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.patterns import compile_pattern
from watchtui._store.rows import StoredDefinition
from watchtui._ui.form.completing import complete_name
from watchtui._ui.form.fields import CONDITIONS, FormFields, without_flag_advice
from watchtui._ui.form.preview.pane import Reply
from watchtui._ui.form.preview.sample import Sample, for_sampling, read_sample, side_effect
from watchtui._ui.form.preview.trial import Finding, Tone, try_condition
from watchtui._ui.form.preview.warnings import warnings_by_field
from watchtui._ui.form.submit import admitted
from watchtui._ui.services import FormServices
from watchtui._ui.text import safe

_TRIED = ("until", "contains", "match", "fail_when", "fail_contains", "fail_match")


class _Trial(NamedTuple):
    """The keys that were last tried for a field, and what was found."""

    given: Mapping[str, object]
    findings: list[Finding]


class Preview:
    """Takes the sample, and keeps the notes under the fields up to date."""

    def __init__(
        self, services: FormServices, inputs: FormFields, reply: Reply, copy_of: StoredDefinition | None
    ) -> None:
        self._services, self._inputs, self._reply, self._copy_of = services, inputs, reply, copy_of
        self.sample: Sample | None = None
        # The keys of the target whose reply is in the pane.
        self._sampled_keys: Mapping[str, object] | None = None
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
        if self._sampled_keys is None or self._sampled_keys != self._target_keys():
            self._forget()
        self._changed.set()

    def _forget(self) -> None:
        self._reply.workers.cancel_group(self._reply, "sample")
        self._sampled_keys = self.sample = None
        self._reply.show_waiting(self._inputs.guess)

    def _target_keys(self) -> Mapping[str, object] | None:
        try:
            return self._inputs.target_keys()
        except Refusal:
            return None

    def read(self, *, asked: bool) -> None:
        """Unless the user has `asked`, a target is read only once, and only if that is harmless."""
        try:
            keys = self._inputs.target_keys()
        except Refusal as refusal:
            if asked or self._inputs.guess.target:
                self._reply.show_unread(self._inputs.mask().text(without_flag_advice(refusal)), self._inputs.guess.tool)
            return
        if asked or keys != self._sampled_keys:
            self._sampled_keys, self.sample = keys, None
            self._changed.set()
            self._reply.run_worker(self._read(keys, asked), group="sample", exclusive=True)

    async def _read(self, keys: Mapping[str, object], asked: bool) -> None:
        services, tool = self._services, self._inputs.guess.tool
        try:
            batch = await admitted(services, for_sampling(keys), self._copy_of)
            effect = side_effect(batch.watches[0].definition, safe_tool=bool(tool and tool.is_safe(services.config)))
            if effect and not asked:
                self._reply.show_side_effect(effect, tool)
                return
            self._reply.show_reading(tool)
            self.sample = await read_sample(batch, services.home)
        except WatchtuiError as error:
            self._reply.show_unread(self._inputs.mask().text(_problem(error)), tool)
            return
        self._tried.clear()
        self._reply.show_sample(self.sample)
        self._changed.set()

    async def keep_trying(self) -> None:
        """One round at a time: what is typed during a slow one waits for the next, rather than piling up threads."""
        while await self._changed.wait():
            self._changed.clear()
            said = set(self.sample.warnings if self.sample else ())
            for key in _TRIED:
                findings = [each for each in await self._try(key) if not (each.once and each.text in said)]
                said.update(each.text for each in findings)
                if self._changed.is_set():
                    break
                self._inputs.fields[key].remark(Content("\n").join(map(self._render, findings)))
            else:
                await self._warn()

    async def _warn(self) -> None:
        warnings = await warnings_by_field(self._services, self._inputs, self.sample, self._copy_of)
        for field in () if self._changed.is_set() else self._inputs.every_field():
            findings = (Finding(Tone.WARNING, text) for text in warnings.get(field, ()))
            field.warn(Content("\n").join(map(self._render, findings)))

    async def _try(self, key: str) -> list[Finding]:
        fields = self._inputs.fields
        texts = fields[key].texts
        # An empty Until stands for the default, unless the condition is given in another way.
        if not texts and (key != "until" or any(fields[other].texts for other in SUCCESS_KEYS)):
            return []
        try:
            if self.sample:
                counts = key in SUCCESS_KEYS and KINDS[self.sample.definition.kind].by_line
                names = (key, "capture", "count") if counts else (key, "capture")
                given = {name: fields[name].texts for name in names if fields[name].texts}
                return await self._try_once(key, self.sample, nest(given))
            for text in texts:
                if key in CONDITIONS:
                    Condition.parse(text)
                elif key.endswith("match"):
                    compile_pattern(text)
        except WatchtuiError as error:
            mask = self.sample.mask if self.sample else self._inputs.mask()
            return [Finding(Tone.UNKNOWN, mask.text(_problem(error)))] if texts else []
        return []

    async def _try_once(self, key: str, sample: Sample, given: Mapping[str, object]) -> list[Finding]:
        last = self._tried.get(key)
        if last is None or last.given != given:
            last = _Trial(given, await try_condition(sample, given, self._services.home))
            if sample is self.sample:
                self._tried[key] = last
        return last.findings

    def _render(self, finding: Finding) -> Content:
        glyphs = self._services.glyphs
        glyph, style = {
            Tone.FALSE: (glyphs.false, "$text-muted"),
            Tone.UNKNOWN: (glyphs.unknown, "$text-muted"),
            Tone.WARNING: (glyphs.warning, "$text-warning"),
        }[finding.tone]
        return safe(f"{glyph} {finding.text}", style)


def _problem(error: WatchtuiError) -> str:
    return error.problem if isinstance(error, Refusal) else str(error)
