"""Which keys do what: the defaults, with the config's `keys` applied."""

from collections.abc import Iterator, Mapping

from textual.binding import Binding
from textual.keys import Keys

from watchtui._core.errors import Refusal, unknown
from watchtui._ui.actions import ACTIONS

_SPELLINGS = {"escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}
_NAMED = {"space", *(key.value for key in Keys if key.value[0].isalpha())}
_SYNONYMS = {spelling: key for key, spelling in _SPELLINGS.items()} | {"return": "enter", "del": "delete"}
# Textual keeps this one for quitting from any screen.
_RESERVED = {"ctrl+q": "quit"}


class Keymap:
    """The keys of each action."""

    def __init__(self, configured: Mapping[str, tuple[str, ...]]) -> None:
        """Raises Refusal for an unknown action or key, and for a key that would do two things."""
        self._keys = {name: action.keys for name, action in ACTIONS.items()}
        for name, keys in configured.items():
            if name not in ACTIONS:
                raise Refusal(unknown("action", name, ACTIONS), key="keys")
            self._keys[name] = tuple(dict.fromkeys(_key(typed, name) for typed in keys))
        taken = {key for name in configured for key in self._keys[name]}
        for name, action in ACTIONS.items():
            if action.yields_keys and name not in configured:
                self._keys[name] = tuple(key for key in action.keys if key not in taken)
        owners = dict(_RESERVED)
        for name, keys in self._keys.items():
            for key in keys:
                if (owner := owners.setdefault(key, name)) != name:
                    problem = f'"{key}" is the key of both {owner} and {name}; give one of them another key'
                    raise Refusal(problem, key="keys")

    def spelled(self, name: str) -> list[str]:
        """The action's keys as a person reads them."""
        return [spell_key(key) for key in self._keys[name]]

    def first(self, name: str) -> str:
        return next(iter(self.spelled(name)), "")

    def how_to(self, name: str) -> str:
        """The start of an instruction, as in "press P". An action without a key is still in the palette."""
        key = self.first(name)
        return f"press {key}" if key else f'choose "{ACTIONS[name].title}" in the palette'

    def bindings(self) -> Iterator[Binding]:
        # Priority bindings are handled in the order typed: the keys after `n` go to the form, never to the list.
        for name, keys in self._keys.items():
            for key in keys:
                yield Binding("comma" if key == "," else key, f"perform('{name}')", show=False, priority=True)


def spell_key(key: str) -> str:
    return _SPELLINGS.get(key, key)


def _key(typed: str, action: str) -> str:
    if len(typed) == 1:
        return typed
    key = typed.lower().replace("ctrl-", "ctrl+").replace("alt-", "alt+")
    key = _SYNONYMS.get(key, key)
    if key in _NAMED or (key.startswith("alt+") and len(key) == len("alt+x")):
        return key
    raise Refusal(f'unknown key "{typed}"; write one character, or a name such as f2 or ctrl+x', key=f"keys.{action}")
