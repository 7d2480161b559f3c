"""The live part of the form: it reads the target, and tries the conditions on the reading as they are typed."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from textual.content import Content

from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.options import SUCCESS_KEYS, nest
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.patterns import compile_pattern
from watchtui._store.rows import StoredDefinition
from watchtui._ui.form.completing import complete_name
from watchtui._ui.form.fields import CONDITIONS, FormFields, problem_in
from watchtui._ui.form.preview.pane import Reply
from watchtui._ui.form.preview.sample import Sample, for_sampling, hazard, read_sample
from watchtui._ui.form.preview.trial import Finding, Tone, try_condition
from watchtui._ui.form.submit import admitted
from watchtui._ui.form.warning import warnings_by_field
from watchtui._ui.text import safe

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard

_TRIED = ("until", "contains", "match", "fail_when", "fail_contains", "fail_match")


class _Trial(NamedTuple):
    given: Mapping[str, object]
    findings: list[Finding]


class Preview:
    def __init__(self, app: "Dashboard", sheet: FormFields, reply: Reply, copy_of: StoredDefinition | None) -> None:
        self._app, self._sheet, self._reply, self._copy_of = app, sheet, reply, copy_of
        self.look: Sample | None = None
        # The keys of the target that the pane speaks of.
        self._subject: Mapping[str, object] | None = None
        # By field, what was last tried on this look.
        self._tried: dict[str, _Trial] = {}
        self._changed = asyncio.Event()

    def complete(self, typed: str) -> tuple[Sequence[str], int]:
        if self.look:
            return complete_name(typed, self.look.scope, self.look.mask)
        kind = self._sheet.aim.kind
        return complete_name(
            typed, Scope(None, reachable=None, kind=kind if kind and KINDS[kind].facts else None), Mask()
        )

    def notice_edit(self) -> None:
        """A reading of another target than the one in the form would mislead, so it goes at once."""
        if self._subject is None or self._subject != self._target_keys():
            self._forget()
        self._changed.set()

    def _forget(self) -> None:
        self._reply.workers.cancel_group(self._reply, "look")
        self._subject = self.look = None
        self._reply.show_waiting(self._sheet.aim)

    def _target_keys(self) -> Mapping[str, object] | None:
        try:
            return self._sheet.target_keys()
        except Refusal:
            return None

    def read(self, *, asked: bool) -> None:
        """Unless the user has `asked`, a target is read only once, and only if that is harmless."""
        try:
            keys = self._sheet.target_keys()
        except Refusal as refusal:
            if asked or self._sheet.aim.target:
                self._reply.show_unread(self._sheet.mask().text(str(refusal)), self._sheet.aim.tool)
            return
        if asked or keys != self._subject:
            self._subject, self.look = keys, None
            self._changed.set()
            self._reply.run_worker(self._read(keys, asked), group="look", exclusive=True)

    async def _read(self, keys: Mapping[str, object], asked: bool) -> None:
        app, tool = self._app, self._sheet.aim.tool
        try:
            batch = await admitted(app, for_sampling(keys), self._copy_of)
            risk = hazard(batch.watches[0].definition, safe_tool=bool(tool and tool.is_safe(app.config)))
            if risk and not asked:
                self._reply.show_hazard(risk, tool)
                return
            self._reply.show_reading(tool)
            self.look = await read_sample(batch, app.home)
        except WatchtuiError as error:
            self._reply.show_unread(self._sheet.mask().text(_problem(error)), tool)
            return
        self._tried.clear()
        self._reply.show_look(self.look)
        self._changed.set()

    async def keep_trying(self) -> None:
        """One round at a time: what is typed during a slow one waits for the next, rather than piling up threads."""
        while await self._changed.wait():
            self._changed.clear()
            said = set(self.look.warnings if self.look else ())
            for key in _TRIED:
                findings = [each for each in await self._try(key) if not (each.once and each.text in said)]
                said.update(each.text for each in findings)
                if self._changed.is_set():
                    break
                self._sheet.fields[key].remark(Content("\n").join(map(self._render, findings)))
            else:
                await self._warn()

    async def _warn(self) -> None:
        warnings = await warnings_by_field(self._app, self._sheet, self.look, self._copy_of)
        for field in () if self._changed.is_set() else self._sheet.every_field():
            findings = (Finding(Tone.WARNING, text) for text in warnings.get(field, ()))
            field.warn(Content("\n").join(map(self._render, findings)))

    async def _try(self, key: str) -> list[Finding]:
        fields = self._sheet.fields
        texts = fields[key].texts
        # An empty Until stands for the default, unless the condition is given in another way.
        if not texts and (key != "until" or any(fields[other].texts for other in SUCCESS_KEYS)):
            return []
        try:
            if self.look:
                counts = key in SUCCESS_KEYS and self._sheet.aim.kind == "log"
                names = (key, "capture", "count") if counts else (key, "capture")
                given = {name: fields[name].texts for name in names if fields[name].texts}
                return await self._try_once(key, self.look, nest(given))
            for text in texts:
                if key in CONDITIONS:
                    Condition.parse(text)
                elif key.endswith("match"):
                    compile_pattern(text)
        except WatchtuiError as error:
            mask = self.look.mask if self.look else self._sheet.mask()
            return [Finding(Tone.UNKNOWN, mask.text(_problem(error)))] if texts else []
        return []

    async def _try_once(self, key: str, look: Sample, given: Mapping[str, object]) -> list[Finding]:
        last = self._tried.get(key)
        if last is None or last.given != given:
            last = _Trial(given, await try_condition(look, given, self._app.home))
            if look is self.look:
                self._tried[key] = last
        return last.findings

    def _render(self, finding: Finding) -> Content:
        glyphs = self._app.glyphs
        glyph, style = {
            Tone.FALSE: (glyphs.false, "$text-muted"),
            Tone.UNKNOWN: (glyphs.unknown, "$text-muted"),
            Tone.WARNING: (glyphs.warning, "$text-warning"),
        }[finding.tone]
        return safe(f"{glyph} {finding.text}", style)


def _problem(error: WatchtuiError) -> str:
    return problem_in(error) if isinstance(error, Refusal) else str(error)
