"""Polling an AWS waiter."""

import json
import sys
from dataclasses import replace

from watchtui._connectors.inputs import Inputs
from watchtui._core.reading import Cause, Reading
from watchtui._targets.command import read_command
from watchtui._targets.target import Context

_ARGUMENTS = ("service", "waiter", "params", "region", "profile", "endpoint_url")
# The arguments travel in this variable, since anybody on the machine could read a command line.
_REQUEST = "WATCHTUI_AWS_REQUEST"
# -P keeps the watch's folder out of the import path.
_PROGRAM = (sys.executable, "-P", "-m", "watchtui._connectors.protocols.aws_call", _REQUEST)
_SECRET_VARIABLES = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_NEVER_SEEN = {
    "success": "the resource was never seen, so its name, the region or the account may be wrong; check params",
    "failure": "the resource was never seen; check params and the region, and add the watch after creating it",
}


class WaiterPoller:
    """Makes a waiter's call for one watch, and remembers whether the resource has ever been there."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._seen = bool(context.cursor and context.cursor.get("seen"))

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
            return Reading.failed(Cause[answer["cause"]], answer["problem"])
        first_sight = answer["seen"] and not self._seen
        self._seen |= answer["seen"]
        warning = None if self._seen else _NEVER_SEEN.get(answer["state"])
        return Reading(
            text=json.dumps({key: answer[key] for key in ("state", "summary", "reply")}),
            summary=answer["summary"],
            absent=answer["absent"],
            warnings=(warning,) if warning else (),
            cursor={"seen": True} if first_sight else None,
        )
