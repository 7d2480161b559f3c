"""What the fields say together: the definition, its secrets, and the field that a refusal is about."""

import copy
import re
from collections.abc import Mapping

from watchtui._core.definitions.options import OPTIONS
from watchtui._core.definitions.variables import is_secret
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.secrets.masking import Mask
from watchtui._ui.form import placeholders
from watchtui._ui.form.draft import Texts, keys_of, typed_secrets
from watchtui._ui.form.fields import FIELD_OPTIONS, FormFields
from watchtui._ui.form.submit import Draft
from watchtui._ui.form.widgets.field import Field

_SAY_HOW_TO_READ = {
    *(*KINDS.keys() - {"serve"}, "args", "poll_timeout", "encoding", "parse", "each", "vars"),
    *(option.key for option in OPTIONS if option.inside),
}


def draft_of(inputs: FormFields) -> Draft:
    """Raises Refusal."""
    guess, keys = inputs.guess, keys_of(_texts(inputs), {} if inputs.guess.saved else inputs.original.keys)
    if guess.saved:
        return Draft(keys, saved=guess.saved, variables=inputs.variables.answers())
    # A new target that was only guessed to be an `http` one may be a CI's page.
    is_bare = guess.kind == "http" and guess.guessed and inputs.target.texts != inputs.given_target
    return _with_secrets(inputs, keys)._replace(bare_url=guess.target if is_bare else None)


def target_draft(inputs: FormFields) -> Draft:
    """The keys that say how the target is read. Raises Refusal, but only for a mistake in one of them."""
    keys = keys_of(
        {key: given for key, given in _texts(inputs).items() if key in _SAY_HOW_TO_READ}, inputs.original.keys
    )
    return _with_secrets(inputs, {key: value for key, value in keys.items() if key in _SAY_HOW_TO_READ})


def changes_of(inputs: FormFields) -> dict[str, object]:
    """What an edit has changed, with None for a key that it has emptied. Raises Refusal."""
    original, keys = inputs.original, draft_of(inputs).keys
    return {
        key: keys.get(key)
        for key in inputs.fields
        if original.may_change(key) and keys.get(key) != original.keys.get(key)
    }


def without_values(inputs: FormFields) -> list[str]:
    """The variables of a new target that have no values. They would stay in it as text."""
    kept = " ".join(inputs.given_target) + str(inputs.original.keys.get(inputs.original.kind or ""))
    empty = (name for name, field in inputs.variables.fields.items() if not field.texts)
    return [] if inputs.guess.saved else [f"{{{name}}}" for name in empty if f"{{{name}}}" not in kept]


def _with_secrets(inputs: FormFields, keys: Mapping[str, object]) -> Draft:
    return Draft(inputs.pasted.reveal(keys), secrets=inputs.pasted.used_in(keys))


def _texts(inputs: FormFields) -> Texts:
    guess = inputs.guess
    texts = {option.key: inputs.fields[option.key].texts for option in inputs.applying()}
    if guess.saved:
        if guess.saved.problem:
            raise Refusal(guess.saved.problem, key=next(iter(KINDS)))
        return {key: given for key, given in texts.items() if given}
    texts["args"] = [f"{name}={text}" for name, text in inputs.arguments.answers().items()]
    texts["each"] = [*(f"{name}={text}" for name, text in inputs.variables.answers().items()), *texts["each"]]
    if guess.kind and guess.target:
        untouched = guess.kind == inputs.original.kind and inputs.target.texts == inputs.given_target
        texts[guess.kind] = inputs.target.texts if untouched else [guess.target]
        if guess.ssh and not untouched:
            if texts["ssh"]:
                raise Refusal("Target names a host too; give it in one place", key="ssh")
            texts["ssh"] = [guess.ssh]
    else:
        instead = ("steps", "all", *(KINDS[guess.kind].instead_of_main if guess.kind else ()))
        if not (inputs.original.editing or any(texts[key] for key in instead)):
            raise Refusal(f"type what to watch: a {placeholders.TARGET_PLACEHOLDER}", key=next(iter(KINDS)))
    return {key: given for key, given in texts.items() if given}


def field_for(inputs: FormFields, refusal: Refusal) -> tuple[Field | None, str]:
    """Find and unfold the field that a refusal is about. Returns it, and the text to show under it."""
    if (token := refusal.token or "").startswith("{") and (
        holder := next((each for each in inputs.every_field() if any(token in text for text in each.texts)), None)
    ):
        return holder, refusal.problem
    if refusal.keys[-2:-1] in (("each",), ("vars",)) and refusal.keys[-1] in inputs.variables.fields:
        return inputs.variables.fields[refusal.keys[-1]], refusal.problem
    first, second = (*refusal.keys, "", "")[:2]
    if (saved := inputs.guess.saved) and not (first in placeholders.OVER_SAVED and inputs.fields[first].texts):
        return inputs.target, saved.problem or without_flag_advice(refusal)
    if first in ("tool", "args") and refusal.argument in inputs.arguments.fields:
        return inputs.arguments.fields[refusal.argument], refusal.problem
    if first == "serve" and inputs.guess.kind != "serve":
        inputs.reveal(first)
        return inputs.fields[first], refusal.problem
    if first in KINDS and not any(each.key == second and first in each.inside for each in FIELD_OPTIONS):
        return inputs.target, refusal.problem
    key, *deeper = refusal.keys[1:] if first in KINDS else (first, *refusal.keys[1:])
    if member := re.fullmatch(r"(steps|all)\[([0-9]+)\]", key):
        key, deeper = member[1], [f"member {int(member[2]) + 1}", *deeper]
    if key not in inputs.fields or not inputs.original.may_change(key):
        return (inputs.target if key == "args" else None), without_flag_advice(refusal)
    inputs.reveal(key)
    return inputs.fields[key], ": ".join([*deeper, refusal.problem])


def mask_of(inputs: FormFields) -> Mask:
    """For the secrets that have been typed or pasted, even where the form as a whole can't be read."""
    headers = dict(text.partition(":")[::2] for text in inputs.fields["headers"].texts)
    secret = [text for field in inputs.every_field() if field.entry.password for text in field.texts]
    variables = (text.partition("=") for key in ("each", "vars") for text in inputs.fields[key].texts)
    secret += [value for name, _, value in variables if is_secret(name)]
    long_form = [
        {each.key: text} for each in inputs.applying() if each.inside for text in inputs.fields[each.key].texts
    ]
    found = typed_secrets([inputs.guess.target, {"headers": headers}, *long_form])
    return Mask([*secret, *inputs.pasted.values.values(), *(each.strip() for each in found)])


def without_flag_advice(refusal: Refusal) -> str:
    """The refusal's place and problem, less the advice that is meant for the command line."""
    plain = copy.copy(refusal)
    plain.flag_advice = None
    return str(plain)
