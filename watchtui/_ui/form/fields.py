"""All the fields, and which of them show."""

import asyncio

from textual.app import ComposeResult
from textual.widgets import Static

from watchtui._connectors.manifest.parameters import Parameter
from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS, POLICY_KEYS, SUCCESS_KEYS, pairs
from watchtui._core.definitions.variables import is_secret
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.option import Option
from watchtui._core.secrets.masking import MASKED, Mask
from watchtui._core.text.slots import VARIABLE
from watchtui._ui.form import placeholders
from watchtui._ui.form.completers import Completers
from watchtui._ui.form.curl import CurlRequest
from watchtui._ui.form.draft import texts_of
from watchtui._ui.form.original import Original
from watchtui._ui.form.pasted_secrets import PastedSecrets
from watchtui._ui.form.target_guess import TargetGuess
from watchtui._ui.form.widgets.field import Field
from watchtui._ui.form.widgets.named_fields import NamedFields, Question
from watchtui._ui.form.widgets.viewport import Viewport
from watchtui._ui.text import safe

# Every key but the target, which `serve` may also stand beside.
FIELD_OPTIONS = sorted(
    (each for each in (*OPTIONS, *GROUP_OPTIONS) if each.key == "serve" or each.key not in (*KINDS, "args")),
    key=placeholders.place,
)
_MOST_VARIABLES = 8


class FormFields(Viewport):
    """The form's scrolling column of fields: the target, its variables, the tool's arguments and every other key."""

    def __init__(self, original: Original, completers: Completers) -> None:
        super().__init__()
        self.original, self._completers = original, completers
        self.guess = TargetGuess()
        self.pasted = PastedSecrets()
        self._default_timeout = placeholders.default_timeout(self.guess)
        given = dict(texts_of(original.keys)) if original.stored else {"timeout": [self._default_timeout]}
        # The values of a variable in the target have a field of their own, and only the others are under Each.
        in_target = _variables_in(
            [given.get(key, []) for key in (*KINDS, "args", *(each.key for each in OPTIONS if _asks(each)))]
        )
        values = pairs(given.pop("each", []))
        if others := [f"{name}={text}" for name, text in values.items() if name not in in_target]:
            given["each"] = others
        self.given_target = given.get(original.kind or "", [])
        self.target = Field("Target", placeholders.TARGET_HELP, self.given_target, complete=completers.target)
        self.fields = {
            option.key: Field(
                placeholders.label(option),
                option.help,
                () if option.key == original.kind else given.get(option.key, ()),
                repeats=option.repeats,
                complete=completers.for_option(option),
            )
            for option in FIELD_OPTIONS
        }
        self.fields["timeout"].entry.select_on_focus = True  # or "5m" would be typed after the "30m"
        self._original_arguments = pairs(given.get("args", []))
        self.arguments, self.variables = NamedFields(self._original_arguments), NamedFields(values)
        for fixed in (self.target.entry, self.arguments, self.variables):
            fixed.disabled = bool(original.editing)
        self._badge = Static(id="kind")
        self._cheat_sheet = Static(id="cheat-sheet")
        self._more = Static(id="more")
        self._unfolded = False
        # Shown although the rest is folded: what a copy has set, and what was refused.
        self._revealed = {*given, *original.keys.keys() - {"each"}}

    def compose(self) -> ComposeResult:
        self.target.compose_add_child(self._badge)
        self._arrange()
        yield from (self.target, self.variables)
        for key, field in self.fields.items():
            yield field
            if key == "until":
                yield self.arguments
        yield from (self._more, self._cheat_sheet)

    def set_guess(self, guess: TargetGuess) -> None:
        before, self.guess = self.guess, guess
        if _what_shapes_the_form(guess) == _what_shapes_the_form(before):
            return
        self.clear_errors()
        timeout = self.fields["timeout"].entry
        if not self.original.stored and timeout.text == self._default_timeout:
            timeout.text = self._default_timeout = placeholders.default_timeout(guess)
        self._arrange()
        remark = f"a link, watched with {guess.target}" if guess.linked else f"read over ssh, on {guess.ssh}"
        self.target.remark(safe(remark if guess.linked or guess.ssh else "", "$text-muted"))
        parameters = dict(guess.tool.parameters) if guess.tool else {}
        if guess.target == self.original.keys.get("tool"):  # the manifest may have changed since
            parameters |= {name: Parameter() for name in self._original_arguments if name not in parameters}
        questions = {
            name: Question(
                name, each.description or "An argument of the tool.", placeholders.for_parameter(each), each.secret
            )
            for name, each in parameters.items()
        }
        self.arguments.ask(questions, dict.fromkeys(before.linked, "") | dict(guess.linked))

    def ask_for_variables(self) -> None:
        """Those that a saved definition declares, or else those in the target, whose values make a fleet."""
        was_fleet = bool(self.variables.fields)
        if saved := self.guess.saved:
            questions = {name: _asking_for_value(name, default) for name, default in saved.variables.items()}
        else:
            declared = {text.partition("=")[0].strip() for key in ("each", "vars") for text in self.fields[key].texts}
            texts = [self.target.texts, list(self.arguments.answers().values())]
            texts += [self.fields[option.key].texts for option in self.applying() if _asks(option)]
            help, placeholder = placeholders.VALUES_HELP, placeholders.VALUES_PLACEHOLDER
            questions = {
                name: Question(f"{{{name}}}", help, placeholder, is_secret(name), self._completers.values)
                for name in _variables_in(texts)
                if name not in declared
            }
        self.variables.ask(questions)
        if was_fleet != bool(questions):
            self._arrange()

    def fill_from(self, request: CurlRequest) -> None:
        url = self.target.entry.text = self.pasted.hide_url(request.url)
        texts = {**request.texts, "headers": self.pasted.hide_headers(request.headers, url)}
        for key in {*KINDS["http"].keys[1:], *texts}:
            self.fields[key].fill(texts.get(key, ()))
        self.reveal(*(key for key in texts if texts[key]))

    def reveal(self, *keys: str) -> None:
        self._revealed.update(keys)
        self._arrange()

    def toggle_fold(self) -> None:
        self._unfolded = not self._unfolded
        self.set_class(self._unfolded, "-unfolded")
        self._revealed = {key for key, field in self.fields.items() if field.has_error}
        self._arrange()
        if self._unfolded:
            self.fields[next(each.key for each in self._offered() if not self._is_common(each))].entry.focus()
        elif not any(field.display and field.has_focus_within for field in self.every_field()):
            self.first_to_edit().entry.focus()

    def first_to_edit(self) -> Field:
        """Where the condition is, or else the first field that shows."""
        shown = {key: field for key, field in self.fields.items() if field.display}
        return next(
            (shown[key] for key in SUCCESS_KEYS if key in shown and shown[key].texts), next(iter(shown.values()))
        )

    def every_field(self) -> tuple[Field, ...]:
        return self.target, *self.variables.fields.values(), *self.fields.values(), *self.arguments.fields.values()

    def applying(self) -> list[Option]:
        """The keys that are part of the definition, whether or not they may be changed."""
        return [option for option in FIELD_OPTIONS if placeholders.applies(option, self.guess)]

    def _offered(self) -> list[Option]:
        return [option for option in self.applying() if self.original.may_change(option.key)]

    def _is_common(self, option: Option) -> bool:
        if option.key in POLICY_KEYS and option.key != "rollback":
            return bool(self.variables.fields or self.original.editing)
        return placeholders.is_common(option, self.guess.kind)

    def _arrange(self) -> None:
        guess, editing, offered = self.guess, self.original.editing, self._offered()
        kind = guess.kind
        hints = placeholders.placeholders(kind, guess.tool.preset if guess.tool else {})
        if guess.saved:
            hints |= dict.fromkeys(placeholders.OVER_SAVED, "as it was saved")
        if editing:
            self.target.suggest("" if kind else "its members have their own targets and conditions")
        else:
            self.target.suggest(KINDS[kind].example if kind else placeholders.TARGET_PLACEHOLDER)
        folded = []
        for option in FIELD_OPTIONS:
            field, declared = self.fields[option.key], placeholders.as_declared(option, kind)
            field.help = declared.help
            shown = self._unfolded or option.key in self._revealed or self._is_common(option)
            field.reveal(shown and option in offered)
            if not shown and option in offered:
                folded.append(field)
            if option.key.endswith(("message", "progress")) and isinstance(self.original.keys.get(option.key), list):
                field.suggest(placeholders.KEPT)
            else:
                field.suggest(hints.get(option.key, placeholders.for_option(declared)))
        self._cheat_sheet.update("" if guess.saved else placeholders.cheat_sheet(guess.tool))
        badge = "saved" if guess.saved else kind or (editing.kind if editing else "")
        self._badge.update(safe(badge or ""))
        self._badge.display = bool(badge)
        self._badge.set_class(bool(guess.side_effect), "-side-effect")
        self._more.display = bool(folded)
        self._more.update(
            placeholders.folded([field.label for field in folded], [each.label for each in folded if each.texts])
        )

    async def caught_up(self) -> None:
        """Each line has a queue of its own, so what was typed before Enter may not have arrived yet."""
        await asyncio.gather(
            *(entry.caught_up() for field in self.every_field() if field.display for entry in field.entries)
        )

    def clear_errors(self) -> None:
        for field in self.every_field():
            field.show_error(None)


def _what_shapes_the_form(guess: TargetGuess) -> object:
    return guess.kind, guess.tool, guess.linked, guess.ssh, guess.saved


def _asks(option: Option) -> bool:
    """Whether a `{name}` under this key gets a field. A body has too many braces of its own."""
    return bool(option.inside) and option.key != "body"


def _variables_in(texts: list[list[str]]) -> list[str]:
    names = (name for each in texts for text in each for name in VARIABLE.findall(text))
    return list(dict.fromkeys(names))[:_MOST_VARIABLES]


def _asking_for_value(name: str, default: str | None) -> Question:
    shown = "required" if default is None else MASKED if is_secret(name) else Mask().quoting(default)
    return Question(name, f"The value of {{{name}}} in the saved definition.", shown, is_secret(name))
