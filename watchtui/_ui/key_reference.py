"""The docs' page of keys: `python -m watchtui._ui.key_reference > docs/keys.md`."""

from watchtui._ui.actions import GROUPS
from watchtui._ui.keymap import Keymap

_INTRODUCTION = """\
<!-- Made by `python -m watchtui._ui.key_reference > docs/keys.md`. -->
# Keys

These are the keys of the [dashboard](dashboard.md)'s list; `?` shows them as they are bound now. The form and the
details show their own keys on their bottom line. `ctrl+q` quits from any screen.
"""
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
or a key that two actions would share, is refused when the dashboard opens.
"""


def key_reference() -> str:
    keymap, sections = Keymap({}), [_INTRODUCTION]
    for title, actions in GROUPS.items():
        rows = (
            f"| {' '.join(f'`{key}`' for key in keymap.spelled(action.name))} | {action.title} | `{action.name}` |\n"
            for action in actions
        )
        sections.append(f"## {title}\n\n| Keys | What it does | Name |\n|---|---|---|\n{''.join(rows)}")
    return "\n".join([*sections, _REBINDING])


if __name__ == "__main__":
    print(key_reference(), end="")
