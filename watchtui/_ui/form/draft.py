"""Between a definition's keys and the texts in the form's fields."""

import json
from collections.abc import Mapping

from watchtui._core.definitions.options import EXPANDED_KEYS, KEYS, flatten, nest, pairs
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields, mapping
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.values import spell

# By an option's key, the texts given for it. None of them is blank.
Texts = Mapping[str, list[str]]


def texts_of(keys: Mapping[str, object]) -> Texts:
    every = {key: [given] if isinstance(given, str) else given for key, given in flatten(keys).items()}
    every |= {key: _group_texts(key, keys[key]) for key in EXPANDED_KEYS if keys.get(key) is not None}
    return {key: texts for key, given in every.items() if (texts := [text for text in given if text.strip()])}


def _group_texts(key: str, value: object) -> list[str]:
    if key in ("each", "vars"):
        return [
            f"{name}={','.join(map(spell, given)) if isinstance(given, list) else spell(given)}"
            for name, given in mapping(value).items()
            if given is not None
        ]
    return [json.dumps(value, ensure_ascii=False) if isinstance(value, list) else spell(value)]


def keys_of(texts: Texts, original: Mapping[str, object]) -> dict[str, object]:
    """Raises Refusal.

    Text can't say everything (an argv list, a number among the arguments, a message with cases), so whatever has not
    been edited is taken from the `original`.
    """
    keys, before = nest(texts), texts_of(original)
    edited = {key for key in texts.keys() | before.keys() if texts.get(key) != before.get(key)}
    for key in original.keys() & {*KEYS, *EXPANDED_KEYS} - KINDS.keys() - edited - {"args"}:
        keys[key] = original[key]
    for kind in original.keys() & keys.keys() & KINDS.keys():
        keys[kind] = _target(kind, keys[kind], original[kind], edited)
    if "args" in original and "tool" in keys and "tool" not in edited:
        typed, shown = pairs(texts.get("args", [])), pairs(before.get("args", []))
        same = mapping(original["args"]).items()
        keys["args"] = typed | {name: value for name, value in same if typed.get(name, "") == shown.get(name, "")}
    if "each" in original and "each" in keys:  # a list's values may hold commas
        typed_values, shown = mapping(nest({"each": texts["each"]})["each"]), pairs(before["each"])
        same = mapping(original["each"]).items()
        keys["each"] = {
            **typed_values,
            **{name: value for name, value in same if typed_values.get(name) == shown[name]},
        }
    return keys


def _target(kind: str, typed: object, original: object, edited: set[str]) -> object:
    first, *rest = KINDS[kind].keys
    if not edited & {kind, *rest}:
        return original
    if "body" in edited:  # as text, a JSON body needs the Content-Type that its headers were shown with
        edited = edited | {"headers"}
    now, before = (Fields(each).given() if isinstance(each, Mapping) else {first: each} for each in (typed, original))
    long_form = now | {key: value for key, value in before.items() if (kind if key == first else key) not in edited}
    if first not in now:  # the target is now named by another key, such as `program`
        long_form.pop(first, None)
    if "headers" not in edited | before.keys():
        long_form.pop("headers", None)
    return long_form[first] if long_form.keys() == {first} else long_form


def typed_secrets(data: object) -> list[str]:
    """The secrets that are written out in these keys or texts."""
    hidden = TypedSecrets()
    hidden.conceal(data)
    return list(hidden.values.values())
