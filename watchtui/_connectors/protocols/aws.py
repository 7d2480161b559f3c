"""Polling an AWS waiter."""

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from watchtui._connectors.adapters.aws_blind_spots import overlooked, replaced_deployments
from watchtui._connectors.adapters.base import Goal, values_by_line
from watchtui._connectors.inputs import Inputs
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._targets.command import read_command
from watchtui._targets.target import Context

_ARGUMENTS = ("service", "waiter", "params", "region", "profile", "endpoint_url")
# The arguments travel in this variable, since anybody on the machine could read a command line.
_REQUEST = "WATCHTUI_AWS_REQUEST"
# -P keeps the watch's folder out of the import path.
_PROGRAM = (sys.executable, "-P", "-m", "watchtui._connectors.protocols.aws_call", _REQUEST)
_SECRET_VARIABLES = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_NEVER_SEEN = "the resource was never seen, so it was gone already, or its name, the region or the account is wrong"
_TAKE_WAITER = 'to take the waiter\'s word, give until: waiter == "success"'


class WaiterPoller:
    """Makes a waiter's call for one watch, and remembers what it has seen of the resource."""

    def __init__(self, context: Context, goal: Goal) -> None:
        self._context = context
        self._goal = goal
        self._seen = bool(context.cursor and context.cursor.get("seen"))
        self._replaced: set[str] = set((context.cursor or {}).get("replaced", ()))

    async def read(self, inputs: Inputs) -> Reading:
        for name in _SECRET_VARIABLES:
            if secret := self._context.env.get(name):
                self._context.secrets.hide(secret)
        request = json.dumps({name: inputs.args.get(name, "") for name in _ARGUMENTS}, default=str)
        context = replace(self._context, env={**self._context.env, _REQUEST: request}, encoding="utf-8")
        ran = await read_command(_PROGRAM, frozenset({0}), context)
        if ran.failure:
            # AWS's own errors are in the answer, so this says nothing of the resource.
            return Reading.failed(Cause.LOCAL, f"botocore could not make the call: {ran.failure.text}")
        answer = json.loads(ran.text or "")
        if "cause" in answer:
            return Reading(failure=Failure(Cause[answer["cause"]], answer["problem"], answered=answer["answered"]))
        params = inputs.args.get("params")
        return self._judged(answer, params if isinstance(params, Mapping) else {})

    def _judged(self, answer: Mapping[str, Any], params: Mapping[str, Any]) -> Reading:
        state, summary, reply, doubt = (answer[key] for key in ("state", "summary", "reply", "doubt"))
        self._seen |= answer["seen"]
        if re.search(r"\b(waiter|reply)\b", self._goal.until):
            doubt = None
        elif state == "failure" and answer["absent"] and not self._seen:
            return Reading.failed(Cause.MISSING, summary)  # it may not have been created yet
        elif state != "failure" and (found := overlooked(answer["waiter"], params, reply, self._goal, self._replaced)):
            summary = f"{found.text}; {_TAKE_WAITER}" if answer["state"] == "success" else found.text
            state = found.state
        elif answer["absent"] and not self._seen and self._goal.must_see_object and not self._goal.is_typed:
            doubt = _NEVER_SEEN
        if answer["waiter"] == "ecs.servicesstable":
            self._replaced |= replaced_deployments(reply)
        return Reading(
            text=json.dumps({"state": state, "summary": summary, "waiter": answer["state"], "reply": reply}),
            searched=values_by_line([state, summary, reply]),
            summary=summary,
            absent=answer["absent"],
            doubt=doubt and f"{doubt}; {_TAKE_WAITER}",
            cursor={"seen": True, "replaced": sorted(self._replaced)} if self._seen else None,
        )
