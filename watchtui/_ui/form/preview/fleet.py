"""A fleet, as the preview needs it: how many members it has, and the first of them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from watchtui._core.definitions.each_values import TooMany, each_values
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.options import EXPANDED_KEYS
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.definitions.variables import is_secret, names_in, read_variables
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import mapping, under
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import cut
from watchtui._home.value_files import ValueFiles
from watchtui._system.threads import in_thread
from watchtui._ui.form.submit import Draft, environment_for
from watchtui._ui.services import FormServices

_MOST_NAMED = 4


class Fleet(NamedTuple):
    """The values of a definition's variables. Without `each` it stands for the one watch."""

    # From `each`, and from `vars`.
    columns: Mapping[str, list[str]]
    constants: Mapping[str, str]

    @property
    def first(self) -> dict[str, str]:
        return {**self.constants, **{name: values[0] for name, values in self.columns.items()}}

    @property
    def first_name(self) -> str:
        return cut(" ".join(values[0] for name, values in self.columns.items() if not is_secret(name)), 30)

    def first_member(self, draft: Draft) -> Draft:
        keys = {key: value for key, value in draft.keys.items() if key not in EXPANDED_KEYS}
        used = names_in(keys)
        return draft._replace(keys=keys, variables={name: value for name, value in self.first.items() if name in used})

    def describe(self, name: str, ellipsis: str) -> str:
        """What to say under one variable's values. The last variable has the count of members."""
        values = self.columns[name]
        if len(self.columns) == 1:
            count = counted(len(values), "member")
        else:
            members = counted(math.prod(map(len, self.columns.values())), "member")
            count = counted(len(values), "value") + f", {members} in all" * (name == list(self.columns)[-1])
        shown = values if len(values) <= _MOST_NAMED else [*values[:2], ellipsis, values[-1]]
        return count if is_secret(name) else f"{count}: {', '.join(cut(value, 30) for value in shown)}"


async def fleet_of(services: FormServices, draft: Draft, copy_of: StoredDefinition | None) -> Fleet:
    """Raises Refusal."""
    if not draft.keys.keys() & {"each", "vars"}:
        return Fleet({}, {})

    def work() -> Fleet:
        with under("vars"):
            constants = {name: value or "" for name, value in read_variables(draft.keys.get("vars", {})).items()}
        files, room = ValueFiles(environment_for(services, copy_of)), services.config.max_active
        columns = {}
        for name, given in mapping(draft.keys.get("each", {})).items():
            with under("each"), under(name):
                try:
                    columns[name] = each_values(Filler(constants).text(given), room, files.read)
                except TooMany:
                    raise Refusal(f"the members would pass the limit of {services.config.max_active}") from None
            room //= len(columns[name])
        return Fleet(columns, constants)

    return await in_thread(work)
