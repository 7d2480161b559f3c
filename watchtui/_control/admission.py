"""Deciding whether definitions may be watched. Everything that can be refused before the first poll is refused here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from watchtui._control.admission_checks import check_assistant
from watchtui._control.admitted import Admitted, Batch, Request, load_definition
from watchtui._control.admitter import Admitter
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.overrides import overridden
from watchtui._core.definitions.step_values import as_template
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Fields, plain
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

__all__ = ["Admitted", "Batch", "Request", "admit", "admit_edit", "load_definition"]


def admit(
    requests: Iterable[Request],
    home: Home,
    config: Config,
    environment: Environment,
    *,
    origin: str,
    stored: bool = True,
    can_ask: Callable[[], bool] = bool,
    assistant: bool = False,
    stdin_used: bool = False,
) -> Batch:
    """Raises Refusal. Watches that are not `stored` can't come `after` one, and ask only where `can_ask` says so."""
    requests = list(requests)
    if not requests:
        raise Refusal("there is no watch here; a definition needs at least a target and a timeout")
    if stored and len(requests) > config.max_active:
        raise Refusal(
            f"{len(requests)} watches would pass the limit of {config.max_active}; raise max_active in config.yaml"
        )
    hidden = TypedSecrets(environment.hidden, environment.env)
    # First, since one watch may repeat another's secret, and a refusal may quote any of them.
    hidden.notice([(request.keys, request.variables) for request in requests])
    admitter = Admitter(home, config, environment, hidden, origin, stored, can_ask, assistant, stdin_used)
    with admitter.masking_refusals():
        for request in requests if assistant else ():
            check_assistant(Fields(request.keys))
        admitted = tuple(map(admitter.admit, requests))
    return Batch(admitted, replace(environment, hidden=hidden.values), config, assistant)


def admit_edit(
    keys: Mapping[str, Any],
    add_context: AddContext,
    changes: Mapping[str, object],
    home: Home,
    config: Config,
    environment: Environment,
) -> tuple[Admitted, Environment]:
    """A stored watch's keys with `changes`, in which its variables are filled in. Raises Refusal.

    The environment that is returned also has the secrets of the changes.
    """
    hidden = TypedSecrets(environment.hidden, environment.env)
    hidden.notice(changes)
    admitter = Admitter(home, config, environment, hidden, origin="edit")
    with admitter.masking_refusals():
        revealed: Any = hidden.reveal([keys, add_context.variables])
        filled = admitter.expander().filled(changes, revealed[1])
        changed = overridden(revealed[0], filled.keys)
        unchanged = {key: value for key, value in keys.items() if key in changed and key not in changes}
        if add_context.template:
            template = overridden(
                {key: value for key, value in add_context.template.items() if key in changed},
                as_template(changes, add_context.value_tokens),
            )
            add_context = replace(add_context, template={key: plain(value) for key, value in template.items()})
        admitted = admitter.checked(changed, {**unchanged, **filled.concealed}, add_context, [])
        definition = load_definition(admitted.keys, admitted.add_context, hidden)
    return replace(admitted, definition=definition), replace(environment, hidden=hidden.values)
