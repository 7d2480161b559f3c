"""The program that makes one call of an AWS waiter, and prints how the waiter's rules judge the reply.

botocore takes credentials, region, profile and proxies from the process's environment, and can't be interrupted. In a
process of its own it gets the watch's environment, and is killed at the poll's time limit.
"""

import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import jmespath  # type: ignore[import-untyped]
from botocore import exceptions, xform_name
from botocore.config import Config
from botocore.retries import standard
from botocore.session import Session
from botocore.waiter import AcceptorConfig, SingleWaiterConfig

from watchtui._connectors.adapters.aws_waiters import find_waiter
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause

_NEXT_PAGE = ("NextToken", "nextToken", "Marker", "NextMarker")
_NOT_FOUND = re.compile(r"NotFound|NoSuch|DoesNotExist|does not exist")
_ONE_PAGE = "the reply has further pages, which the waiter doesn't read; name the resources in params"
_REFUSED = "AWS refused the request, which shows nothing of the resource; check params and the credentials"
_NO_REGION = "no region is set; give the argument region, or set AWS_REGION"
_NO_CREDENTIALS = "no AWS credentials were found; give the argument profile, or add the watch where `aws` works"


def poll(request: Mapping[str, Any]) -> dict[str, object]:
    """Either `cause` and `problem`, or the waiter's `state` and what it rests on."""
    try:
        service, waiter = find_waiter(request["service"], request["waiter"])
        answer = _judge(waiter, _call(service, waiter.operation, request))
        return {**answer, "waiter": f"{service}.{re.sub('[-_ ]', '', request['waiter']).lower()}"}
    except exceptions.NoRegionError:
        return _unreadable(Cause.UNPREPARED, _NO_REGION)
    except exceptions.NoCredentialsError:
        return _unreadable(Cause.UNPREPARED, _NO_CREDENTIALS)
    except exceptions.SSLError as error:
        return _unreadable(Cause.DENIED, str(error))
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        return _unreadable(Cause.DOWN, str(error))
    except exceptions.ClientError as error:
        cause = _cause(error.response)
        return _unreadable(Cause.DENIED if cause is Cause.MISSING else cause, f"no credentials: {error}")
    except (exceptions.BotoCoreError, Refusal, ValueError) as error:
        return _unreadable(Cause.UNPREPARED, str(error))


def _call(service: str, operation: str, request: Mapping[str, Any]) -> Mapping[str, Any]:
    """The reply, also if it is an error. Another call's error, such as that of assuming a role, is raised."""
    client = Session(profile=request["profile"] or None).create_client(
        service,
        # botocore itself reads only AWS_DEFAULT_REGION, while the `aws` command prefers AWS_REGION.
        region_name=request["region"] or os.environ.get("AWS_REGION") or None,
        endpoint_url=request["endpoint_url"] or None,
        config=Config(retries={"total_max_attempts": 1}),
    )
    try:
        reply: Mapping[str, Any] = getattr(client, xform_name(operation))(**request["params"] or {})
    except exceptions.ClientError as error:
        if error.operation_name != operation:
            raise
        return error.response
    return reply


def _judge(waiter: SingleWaiterConfig, reply: Mapping[str, Any]) -> dict[str, object]:
    rule = next((each for each in waiter.acceptors if each.matcher_func(reply)), None)
    state = rule.state if rule and rule.state != "retry" else "waiting"
    status = _status(reply)
    content = {key: value for key, value in reply.items() if key != "ResponseMetadata"}
    if status < 300:
        absent = [] in content.values() and not any(content.values())
        summary = "nothing matches the params" if absent else _values(waiter, rule, reply) or f"HTTP {status}"
        is_partial = rule and rule.matcher == "pathAll" and any(content.get(key) for key in _NEXT_PAGE)
        answer = {"state": state, "summary": summary, "reply": content, "absent": absent, "seen": not absent}
        return answer | {"doubt": _ONE_PAGE if is_partial else None}
    cause, error = _cause(reply), reply.get("Error", {})
    # Further lines can quote the request, with its session token.
    words = f"{error.get('Code') or status}: {error.get('Message') or 'no message'}".splitlines()[0]
    # A rule for "any error" is not meant for a rate limit or an outage.
    by_accident = rule and isinstance(rule.expected, bool) and cause in (Cause.THROTTLED, Cause.DOWN)
    if rule is None or by_accident or (state == "waiting" and cause is Cause.MISSING):
        return _unreadable(cause, words, answered=cause is not Cause.MISSING)
    content = {"Error": {"Code": error.get("Code")}}
    answer = {"state": state, "summary": words, "reply": content, "absent": cause is Cause.MISSING, "seen": False}
    # As `bucket_exists` takes a 403, and `stack_delete_complete` a malformed name.
    is_refusal = status in (401, 403) or (error.get("Code") == "ValidationError" and cause is not Cause.MISSING)
    return answer | {"doubt": _REFUSED if is_refusal else None}


def _values(waiter: SingleWaiterConfig, rule: AcceptorConfig | None, reply: Mapping[str, Any]) -> str:
    """What the deciding rule looks at, or else the first rule that looks into the reply."""
    path = next((each.argument for each in (rule, *waiter.acceptors) if each and each.argument), None)
    return f"{path} is {json.dumps(jmespath.search(path, reply), default=str)}" if path else ""


def _status(reply: Mapping[str, Any]) -> int:
    return int(reply["ResponseMetadata"]["HTTPStatusCode"])


def _cause(reply: Mapping[str, Any]) -> Cause:
    status, error = _status(reply), reply.get("Error", {})
    attempt = standard.RetryContext(attempt_number=1, parsed_response=reply)
    if status == 429 or standard.ThrottledRetryableChecker().is_retryable(attempt):
        return Cause.THROTTLED
    if status >= 500 or status == 408 or standard.TransientRetryableChecker().is_retryable(attempt):
        return Cause.DOWN
    # An access key that "does not exist" is answered with 401 or 403.
    if status == 404 or (status == 400 and _NOT_FOUND.search(f"{error.get('Code')} {error.get('Message')}")):
        return Cause.MISSING
    return Cause.DENIED


def _unreadable(cause: Cause, problem: str, *, answered: bool = False) -> dict[str, object]:
    return {"cause": cause.name, "problem": " ".join(problem.split()), "answered": answered}


if __name__ == "__main__":
    json.dump(poll(json.loads(os.environ.pop(sys.argv[1]))), sys.stdout, default=str)
