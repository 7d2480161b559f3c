"""Writing the defaults of formats 1 and 2 into an active watch's keys, so that it goes on meaning what it meant."""

import re
from typing import Any, NamedTuple

Keys = dict[str, Any]

KINDS = (
    *("http", "tcp", "file", "log", "command", "exec", "stream", "process"),
    *("postgres", "mysql", "redis", "dns", "tls", "grpc", "ping", "tool"),
)
_SUCCESS_KEYS = ("until", "match", "contains", "stages")
_FAILURE_KEYS = ("fail_when", "fail_match", "fail_contains")
_DEFAULT_UNTIL = {"http": "reachable", "tcp": "reachable", "file": "file.exists", "process": "not process.running"}
# A preset adds its stricter rules only where the watch has no condition of its own.
_TOOL_UNTIL = {"kubernetes.ready": "ready()", "kubernetes.deleted": "ready()", "aws.wait": 'waiter == "success"'}
_BY_LINE = ("log", "stream", "exec")
# Their `text` was JSON that watchtui wrote, and is the values alone.
_RESPELLED = ("postgres", "mysql", "redis", "dns", "grpc", "aws.wait", "github.checks")
# Shell text that begins so is run exactly as it is typed.
_AS_TYPED = "set +e; "
_TOKEN = re.compile(
    r"""\#[^\n]*|(?P<opening>(?P<quote>"{3}|'{3}|["'])(?:\\.|[^\\])*?)(?P=quote)|\bmatches\s*\(|[][(),]""", re.DOTALL
)


class OldWatch(NamedTuple):
    """What a watch's row says of it, besides its keys."""

    kind: str
    name: str
    every: float
    job_started: bool


def with_old_defaults(keys: Keys, preset: Keys, watch: OldWatch) -> tuple[Keys, Keys]:
    """The watch's own keys, and those that it takes from its preset or its group."""
    keys, preset, kind = dict(keys), dict(preset), watch.kind
    if kind in _DEFAULT_UNTIL and not _gives(keys | preset, _SUCCESS_KEYS):
        keys["until"] = _DEFAULT_UNTIL[kind]
    elif kind in ("log", "stream"):
        target = _long_form(keys[kind], "path" if kind == "log" else "run")
        keys[kind] = {**target, "from": target.get("from") or "start"}
    elif kind == "command":
        _keep_command(keys, watch)
    elif kind == "exec":
        _keep_job(keys, preset, watch)
    elif kind == "tls" and _gives(keys, _SUCCESS_KEYS):
        _keep_certificate(keys)
    elif kind == "tool":
        _keep_tool(keys, preset, watch)
    by_line = kind in _BY_LINE
    return _with_whole_text_anchors(keys, by_line=by_line), _with_whole_text_anchors(preset, by_line=by_line)


def compares_respelled_text(keys: Keys, kind: str, *, coloured: bool) -> bool:
    """Whether a changed() of its own may take a value that is only spelled in a new way for a new value."""
    names = ["poll"] * (kind == "tool")
    if coloured or (_tool_name(keys) if kind == "tool" else kind) in _RESPELLED:
        names += ["text", "captured"]
    conditions = _without_texts("\n".join([*_untils(keys), str(keys.get("fail_when", ""))]))
    arguments = " ".join(re.findall(r"(?s)\bchanged\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)", conditions))
    return any(re.search(rf"(?<![\w.]){name}\b" + r"(?![.\[])" * (name == "poll"), arguments) for name in names)


def _keep_command(keys: Keys, watch: OldWatch) -> None:
    """Only the last part of a pipeline counted."""
    run = _long_form(keys["command"], "run")["run"]
    is_script = isinstance(run, list) and run[1:2] == ["-c"] and re.search(r"(^|/)(da|ba)?sh$", run[0])
    text = run if isinstance(run, str) else "".join(run[2:3]) if is_script else ""
    if re.search(r"[|`]|\$\(", text):
        _change_run(keys, [*run[:2], _AS_TYPED + text, *run[3:]] if is_script else _AS_TYPED + text, watch)


def _keep_job(keys: Keys, preset: Keys, watch: OldWatch) -> None:
    """Its shell text went on after a failure, it held on its line, and it was always left running."""
    last_until = _untils(keys)[-1]
    is_server = _gives(keys, _SUCCESS_KEYS) and not re.search(r"\bexec\.", _without_texts(last_until))
    if isinstance(run := _long_form(keys["exec"], "run")["run"], str) and not watch.job_started:
        # A server's stdin stays open, where a job's is empty.
        _change_run(keys, _AS_TYPED + "exec </dev/null; " * is_server + run, watch)
    if "max_polls" in keys | preset:
        keys.setdefault("every", watch.every)
    keys["stall_after"] = "off"
    if is_server:
        keys |= {"serve": keys.pop("exec"), "kill": False}


def _keep_certificate(keys: Keys) -> None:
    """A condition that didn't ask whether the certificate is valid could hold on any."""
    conditions = "\n".join([*_untils(keys), str(keys.get("fail_when", ""))])
    if not re.search(r"\b(tls\.valid|reachable|gone)\b", _without_texts(conditions)):
        keys["tls"] = {**_long_form(keys["tls"], "address"), "verify": False}


def _keep_tool(keys: Keys, preset: Keys, watch: OldWatch) -> None:
    name = _tool_name(keys)
    # The preset's failure test applied also while a removal was awaited.
    if re.search(r"\bgone\b", _without_texts("\n".join(_untils(keys)))) and not _gives(keys, _FAILURE_KEYS):
        keys |= {key: preset[key] for key in _FAILURE_KEYS if key in preset}
    if name in _TOOL_UNTIL and not _gives(keys, _SUCCESS_KEYS):
        keys["until"] = _TOOL_UNTIL[name]
        for key in _FAILURE_KEYS if _gives(keys, _FAILURE_KEYS) else ():
            preset.pop(key, None)  # the watch's own took their place, but beside an `until` both would count
    if name == "argocd.app" and not keys.get("args", {}).get("revision"):
        keys["args"] = {**keys.get("args", {}), "revision": "any"}
    # Such a condition means "on two polls in a row", and an `every` keeps events from bringing the second at once.
    if re.search(r"(?s)unchanged\(.*\) > 0(?![.\d])", f"{preset.get('until')} {preset.get('fail_when')}"):
        keys.setdefault("every", watch.every)


def _change_run(keys: Keys, run: object, watch: OldWatch) -> None:
    keys.setdefault("name", watch.name)  # the default is made from the command
    target = keys[watch.kind]
    keys[watch.kind] = {**_long_form(target, "run"), "run": run} if isinstance(target, dict) else run


def _with_whole_text_anchors(keys: Keys, *, by_line: bool) -> Keys:
    changed = dict(keys)
    for key, value in keys.items():
        if key == "match" and not by_line:
            changed[key] = _pinned(value)
        elif key == "capture" and not by_line:
            changed[key] = {name: _pinned(pattern) for name, pattern in value.items()}
        elif key in ("until", "fail_when") and isinstance(value, str):
            changed[key] = _with_patterns_pinned(value)
        elif key == "stages":
            changed[key] = [_with_whole_text_anchors(stage, by_line=by_line) for stage in _stages(keys)]
    return changed


def _pinned(pattern: object) -> object:
    """In a regex with a lookaround, `^` and `$` mean the ends of the whole text, as they did in any."""
    has_anchor = isinstance(pattern, str) and re.search(r"[$^]", re.sub(r"(?s)\\.|\[\^", "", pattern))
    return f"{pattern}(?=)" if has_anchor and "(?m)" not in str(pattern) else pattern


def _with_patterns_pinned(condition: str) -> str:
    """The second argument of each matches()."""
    # For each bracket that is open, its opening and the commas that have followed.
    brackets = [""]

    def changed(token: re.Match[str]) -> str:
        if token["quote"]:
            is_pattern = re.fullmatch(r"matches\s*\(,", brackets[-1])
            return f"{_pinned(token['opening'])}{token['quote']}" if is_pattern else token[0]
        if token[0] == ",":
            brackets[-1] += ","
        elif token[0] in (")", "]"):
            brackets.pop()
        elif not token[0].startswith("#"):
            brackets.append(token[0])
        return token[0]

    return _TOKEN.sub(changed, condition)


def _without_texts(condition: str) -> str:
    """Without its quoted texts and its comments."""
    return _TOKEN.sub(lambda token: " " if token["quote"] or token[0].startswith("#") else token[0], condition)


def _tool_name(keys: Keys) -> str:
    return str(_long_form(keys["tool"], "name")["name"]).strip().lower()


def _untils(keys: Keys) -> list[str]:
    """One for each stage, which is empty if that has `match` or `contains`."""
    return [str(stage.get("until", "")) for stage in _stages(keys) or [keys]]


def _stages(keys: Keys) -> list[Keys]:
    stages = keys.get("stages", [])
    return [_long_form(stage, "until") for stage in (stages if isinstance(stages, list) else [stages])]


def _gives(keys: Keys, names: tuple[str, ...]) -> bool:
    return any(name in keys for name in names)


def _long_form(node: object, main_key: str) -> Keys:
    """Inner keys are stored as they were typed, in any case."""
    return {key.strip().lower(): value for key, value in node.items()} if isinstance(node, dict) else {main_key: node}
