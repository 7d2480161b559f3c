"""The docs' page of keys: `python -m watchtui._ui.key_reference > docs/keys.md`."""

from collections.abc import Iterable

from textual.binding import Binding, BindingType

from watchtui._ui.actions import ACTIONS, GROUPS
from watchtui._ui.details.screen import OWN_BINDINGS
from watchtui._ui.form.screen import FormScreen
from watchtui._ui.keymap import Keymap, spell_key

_INTRODUCTION = """\
<!-- Made by `python -m watchtui._ui.key_reference > docs/keys.md`. -->
# Keys

In the [dashboard](dashboard.md)'s list, `?` shows the keys as they are bound now. `ctrl+q` quits from any screen.
A key that doesn't apply to the selected watch says why.
"""
_FORM = "## The form\n\nThese are fixed. `enter` starts the watch from any field, and `right` accepts a completion.\n"
_HISTORY = "## The history\n\nThe list's keys for moving, the receipt, the theme and quitting work here too. Besides:\n"
_REBINDING = """\
## Other keys

In `config.yaml`, give an action's name one key or a list. They replace its usual keys.

```yaml
keys:
  delete: [delete, ctrl+d]
  poll_now: f5
  help: "?"      # quote punctuation
```

A key is one character, or a name such as `enter`, `space`, `tab`, `f2`, `ctrl+x` or `alt+x`. An unknown action or key,
or a key that two actions would share, is refused when the dashboard opens. But these give up a usual key that you have
put to another use, and are then in the palette:
{yielding}.
"""


def key_reference() -> str:
    keymap, sections = Keymap({}), [_INTRODUCTION]
    for title, actions in GROUPS.items():
        rows = (
            f"| {' '.join(f'`{key}`' for key in keymap.spelled(action.name))} | {action.title} | `{action.name}` |\n"
            for action in actions
        )
        sections.append(f"## {title}\n\n| Keys | What it does | Name |\n|---|---|---|\n{''.join(rows)}")
    yielding = ", ".join(f"`{action.name}`" for action in ACTIONS.values() if action.yields_keys)
    rebinding = _REBINDING.format(yielding=yielding)
    return "\n".join([*sections, rebinding, _FORM, _table(FormScreen.BINDINGS), _HISTORY, _table(OWN_BINDINGS)])


def _table(bindings: Iterable[BindingType]) -> str:
    keys: dict[str, list[str]] = {}
    for binding in Binding.make_bindings(bindings):
        keys.setdefault(binding.description.capitalize(), []).append(f"`{spell_key(binding.key)}`")
    return "| Keys | What it does |\n|---|---|\n" + "".join(f"| {' '.join(keys[does])} | {does} |\n" for does in keys)


if __name__ == "__main__":
    print(key_reference(), end="")
