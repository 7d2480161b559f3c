"""All the fields: which of them show, the definition that they give, and where a refusal belongs."""

import asyncio
import copy
from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from watchtui._connectors.manifest.parameters import Parameter
from watchtui._core.definitions.options import OPTIONS, pairs
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.option import Option
from watchtui._core.secrets.masking import Mask
from watchtui._ui.form import placeholders
from watchtui._ui.form.draft import Texts, keys_of, texts_of, typed_secrets
from watchtui._ui.form.target_guess import TargetGuess
from watchtui._ui.form.widgets.entry import Completer
from watchtui._ui.form.widgets.field import Field
from watchtui._ui.form.widgets.viewport import Viewport
from watchtui._ui.text import safe

_OPTIONS = sorted((each for each in OPTIONS if each.key not in (*KINDS, "args")), key=placeholders.place)
CONDITIONS = ("until", "fail_when")


class FormFields(Viewport):
    """The form's scrolling column of fields: the target, the tool's arguments and every other key."""

    def __init__(self, original: Mapping[str, object], *, tools: Completer, names: Completer) -> None:
        super().__init__()
        self._original = original
        self._given = given = texts_of(original) if original else {"timeout": ["30m"]}
        kind = next((kind for kind in KINDS if kind in given), "")
        self.target = Field("Target", placeholders.TARGET_HELP, given.get(kind, ()), complete=tools)
        self.fields = {
            option.key: Field(
                placeholders.label(option),
                option.help,
                given.get(option.key, ()),
                repeats=option.repeats,
                complete=names if option.key in CONDITIONS else None,
            )
            for option in _OPTIONS
        }
        self.fields["timeout"].entry.select_on_focus = True  # or "5m" would be typed after the "30m"
        self.arguments: dict[str, Field] = {}
        self.guess = TargetGuess()
        # Arguments outlive their fields, which come and go while a tool's name is typed.
        self._arguments_typed = self._original_arguments = pairs(given.get("args", []))
        self._parameters = Vertical(id="parameters")
        self._badge = Static(id="kind")
        self._cheat_sheet = Static(id="cheat-sheet")
        self._more = Static(id="more")
        self._unfolded = False
        # Shown although the rest is folded: what a copy has set, and what was refused.
        self._revealed = {*given, *original}

    def compose(self) -> ComposeResult:
        self.target.compose_add_child(self._badge)
        self._arrange()
        yield self.target
        for key, field in self.fields.items():
            yield field
            if key == "until":
                yield self._parameters
        yield self._more
        yield self._cheat_sheet

    def set_guess(self, guess: TargetGuess) -> None:
        before, self.guess = self.guess, guess
        if (guess.kind, guess.tool, guess.linked) == (before.kind, before.tool, before.linked):
            return
        self.clear_errors()
        self._arrange()
        self.target.remark(safe(f"a link, watched with {guess.target}" if guess.linked else "", "$text-muted"))
        if (guess.tool, guess.linked) != (before.tool, before.linked):
            self._ask_for_arguments(before)

    def _ask_for_arguments(self, before: TargetGuess) -> None:
        typed = self._arguments_typed | {name: field.entry.text for name, field in self.arguments.items()}
        typed = {name: text for name, text in typed.items() if name not in before.linked} | dict(self.guess.linked)
        self._arguments_typed, self.arguments = typed, {}
        parameters = dict(self.guess.tool.parameters) if self.guess.tool else {}
        if self.guess.target == self._original.get("tool"):  # the manifest may have changed since
            parameters |= {name: Parameter() for name in self._original_arguments if name not in parameters}
        for name, parameter in parameters.items():
            help = parameter.description or "An argument of the tool."
            field = self.arguments[name] = Field(name, help, [typed.get(name, "")], secret=parameter.secret)
            field.suggest(placeholders.for_parameter(parameter))
        self._parameters.remove_children()
        self._parameters.mount_all(self.arguments.values())

    def toggle_fold(self) -> None:
        self._unfolded = not self._unfolded
        self.set_class(self._unfolded, "-unfolded")
        self._revealed = {key for key, field in self.fields.items() if field.has_error}
        self._arrange()
        rare = [each.key for each in self._applying() if not placeholders.is_common(each, self.guess.kind)]
        if self._unfolded:
            self.fields[rare[0]].entry.focus()
        elif not any(field.display and field.has_focus_within for field in self.every_field()):
            self.fields["until"].entry.focus()

    def every_field(self) -> tuple[Field, ...]:
        return self.target, *self.fields.values(), *self.arguments.values()

    def _applying(self) -> list[Option]:
        return [option for option in _OPTIONS if placeholders.applies(option, self.guess.kind)]

    def _arrange(self) -> None:
        kind, applying = self.guess.kind, self._applying()
        hints = placeholders.placeholders(kind, self.guess.tool.preset if self.guess.tool else {})
        self.target.suggest(KINDS[kind].example if kind else placeholders.TARGET_PLACEHOLDER)
        folded = []
        for option in _OPTIONS:
            field, declared = self.fields[option.key], placeholders.as_declared(option, kind)
            field.help = declared.help
            shown = self._unfolded or option.key in self._revealed or placeholders.is_common(option, kind)
            field.reveal(shown and option in applying)
            if not shown and option in applying:
                folded.append(field)
            if isinstance(self._original.get(option.key), list) and not option.repeats and not field.texts:
                field.suggest(placeholders.KEPT if option.key != "stages" else hints["stages"])
            else:
                field.suggest(hints.get(option.key, placeholders.for_option(declared)))
        self._cheat_sheet.update(placeholders.cheat_sheet(self.guess.tool))
        self._badge.update(safe(kind or ""))
        self._badge.display = bool(kind)
        self._badge.set_class(bool(self.guess.side_effect), "-side-effect")
        self._more.display = bool(folded)
        self._more.update(
            placeholders.folded([field.label for field in folded], [each.label for each in folded if each.texts])
        )

    async def caught_up(self) -> None:
        """Each line has a queue of its own, so what was typed before Enter may not have arrived yet."""
        await asyncio.gather(
            *(entry.caught_up() for field in self.every_field() if field.display for entry in field.entries)
        )

    def _texts(self) -> Texts:
        if not (self.guess.kind and self.guess.target):
            raise Refusal(f"type what to watch: a {placeholders.TARGET_PLACEHOLDER}", key=next(iter(KINDS)))
        texts = {option.key: self.fields[option.key].texts for option in self._applying()}
        texts["args"] = [f"{name}={text}" for name, field in self.arguments.items() for text in field.texts]
        untouched = self.target.texts == self._given.get(self.guess.kind)
        texts[self.guess.kind] = self.target.texts if untouched else [self.guess.target]
        return {key: given for key, given in texts.items() if given}

    def keys(self) -> dict[str, object]:
        """Raises Refusal."""
        return keys_of(self._texts(), self._original)

    def bare_url(self) -> str | None:
        """The target, if it is new and was only guessed to be an `http` one. It may be a CI's page."""
        new = self.target.texts != self._given.get("http")
        return self.guess.target if new and self.guess.kind == "http" and self.guess.guessed else None

    def target_keys(self) -> dict[str, object]:
        """The keys that say how the target is read. Raises Refusal, but only for a mistake in one of them."""
        needed = {
            *KINDS,
            "args",
            "poll_timeout",
            "encoding",
            "parse",
            *(option.key for option in OPTIONS if option.inside),
        }
        keys = keys_of({key: given for key, given in self._texts().items() if key in needed}, self._original)
        return {key: value for key, value in keys.items() if key in needed}

    def field_for(self, refusal: Refusal) -> tuple[Field | None, str]:
        """Find and unfold the field that a refusal is about. Returns it, and the text to show under it."""
        if (token := refusal.token or "").startswith("{") and (
            holder := next((each for each in self.every_field() if any(token in text for text in each.texts)), None)
        ):
            return holder, refusal.problem
        first, second = (*refusal.keys, "", "")[:2]
        if first in ("tool", "args") and refusal.argument in self.arguments:
            return self.arguments[refusal.argument], refusal.problem
        if first in KINDS and not any(each.key == second and first in each.inside for each in _OPTIONS):
            return self.target, refusal.problem
        key, *deeper = refusal.keys[1:] if first in KINDS else (first, *refusal.keys[1:])
        if key not in self.fields:
            return (self.target if key == "args" else None), without_flag_advice(refusal)
        self._revealed.add(key)
        self._arrange()
        return self.fields[key], ": ".join([*deeper, refusal.problem])

    def mask(self) -> Mask:
        """For the secrets that have been typed, even where the form as a whole can't be read."""
        headers = dict(text.partition(":")[::2] for text in self.fields["headers"].texts)
        secret = [text for field in self.arguments.values() if field.entry.password for text in field.texts]
        long_form = [
            {each.key: text} for each in self._applying() if each.inside for text in self.fields[each.key].texts
        ]
        found = typed_secrets([self.guess.target, {"headers": headers}, *long_form])
        return Mask([*secret, *(each.strip() for each in found)])

    def clear_errors(self) -> None:
        for field in self.every_field():
            field.show_error(None)


def without_flag_advice(refusal: Refusal) -> str:
    """The refusal's place and problem, less the advice that is meant for the command line."""
    plain = copy.copy(refusal)
    plain.flag_advice = None
    return str(plain)
