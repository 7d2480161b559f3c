"""Writing the defaults of formats 1 and 2 into an active watch's keys, so that it goes on meaning what it meant."""

import re
from typing import Any

Keys = dict[str, Any]

KINDS = (
    *("http", "tcp", "file", "log", "command", "exec", "stream", "process"),
    *("postgres", "mysql", "redis", "dns", "tls", "grpc", "ping", "tool"),
)
_SUCCESS_KEYS = ("until", "match", "contains", "stages")
_DEFAULT_UNTIL = {"http": "reachable", "tcp": "reachable", "file": "file.exists", "process": "not process.running"}
_BY_LINE = ("log", "stream", "exec")
_MATCHES = re.compile(r"""(matches\([^"']*?,\s*(["']))((?:\\.|(?!\2).)*)(?=\2)""")


def with_old_defaults(keys: Keys, kind: str, defaults: Keys, *, started: bool) -> Keys:
    """`defaults` is the watch's stored AddContext, which is changed in place. `started` is about its job."""
    keys, preset = dict(keys), defaults.get("preset", {})
    has_condition = any(key in keys or key in preset for key in _SUCCESS_KEYS)
    if kind in _DEFAULT_UNTIL and not has_condition:
        keys["until"] = _DEFAULT_UNTIL[kind]
    if kind in ("log", "stream"):
        target = _long_form(keys[kind], "path" if kind == "log" else "run")
        keys[kind] = {**target, "from": target.get("from") or "start"}
    if kind == "command" or (kind == "exec" and not started):
        keys[kind] = _without_strict_shell(keys[kind], is_job=kind == "exec")
    if kind == "exec":
        keys["stall_after"] = "off"
        if has_condition and "exec." not in str([keys.get("until"), keys.get("stages")]):
            keys |= {"serve": keys.pop("exec"), "kill": False}  # it held on its line, and was always left running
    if kind not in _BY_LINE:
        keys = _with_whole_text_anchors(keys)
    return keys


def _long_form(target: object, main_key: str) -> Keys:
    return {key.lower(): value for key, value in target.items()} if isinstance(target, dict) else {main_key: target}


def _without_strict_shell(target: object, *, is_job: bool) -> object:
    """Shell text that begins with `set +e; ` is run exactly as it is typed."""
    run = (long_form := _long_form(target, "run"))["run"]
    if isinstance(run, str) and (is_job or re.search(r"[|`]|\$\(", run)):
        run = f"set +e; {run}"
    elif isinstance(run, list) and not is_job and run[1:2] == ["-c"] and re.search(r"(^|/)(da|ba)?sh$", run[0]):
        run = [*run[:2], *(f"set +e; {text}" for text in run[2:3]), *run[3:]]
    return {**long_form, "run": run} if isinstance(target, dict) else run


def _with_whole_text_anchors(keys: Keys) -> Keys:
    """In a regex with a lookaround, `^` and `$` mean the ends of the whole text, as they did in any."""

    def pinned(pattern: object) -> object:
        has_anchor = isinstance(pattern, str) and re.search(r"(?<![\\\[])[\^$]", pattern) and "(?m" not in pattern
        return f"{pattern}(?=)" if has_anchor else pattern

    changed = dict(keys)
    for key, value in keys.items():
        if key == "match":
            changed[key] = pinned(value)
        elif key == "capture":
            changed[key] = {name: pinned(pattern) for name, pattern in value.items()}
        elif key in ("until", "fail_when") and isinstance(value, str):
            changed[key] = _MATCHES.sub(lambda found: f"{found[1]}{pinned(found[3])}", value)
        elif key == "stages":
            changed[key] = [
                _with_whole_text_anchors(stage) for stage in (value if isinstance(value, list) else [value])
            ]
    return changed
