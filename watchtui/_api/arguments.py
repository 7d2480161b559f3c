"""From the arguments of a public function to an admitted watch, by the same code as the command line's."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any

from watchtui._api.engine_thread import EngineThread
from watchtui._control.admission import Batch, Request, admit
from watchtui._control.typed_definitions import admit_typed
from watchtui._core.definitions.options import OPTION_FOR
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import named, text, under
from watchtui._home.config import Config, load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._system.paths import locate

if TYPE_CHECKING:
    from watchtui._api.calls import Call

_OTHER_KEYWORDS = ("any", "again", "definition", "cwd", "env", "call", "inline", "no_start")
_KEYWORDS = {"from_" if key == "from" else key: key for key in (*OPTION_FOR, *_OTHER_KEYWORDS)}
# For these kinds a list is one command. For the others it is several targets.
_COMMANDS = ("command", "exec", "serve", "stream")
_TESTS = {"until": "call.holds", "fail_when": "call.fails"}
# Nothing is stored, so config.yaml's limit doesn't apply. This one only stops a slip such as {1..99999999}.
_MOST_MEMBERS = 100_000


class _NamedOnlyConfig(Config):
    """The defaults, so that a program does the same on every machine. The file is read for what is named."""

    __slots__ = ("_load",)

    def __init__(self) -> None:
        object.__setattr__(self, "_load", cache(lambda: load_config(Home.find())))

    def __getattr__(self, name: str) -> Any:
        is_named = name in ("channels", "secrets", "connectors", "pollable")
        return getattr(self._load() if is_named else Config(max_active=_MOST_MEMBERS), name)


class Arguments:
    """What one call of a public function was given."""

    def __init__(self, targets: Sequence[object], keywords: Mapping[str, Any], engine: EngineThread[Any]) -> None:
        self.calls: list[Call] = []
        self._targets, self._engine = targets, engine
        self._keywords = {name: value for name, value in keywords.items() if value is not None}
        self.again, self.no_start = bool(keywords.get("again")), bool(keywords.get("no_start"))
        self._stored = False

    def admit(self, *, stored: bool) -> tuple[Batch, Home]:
        """Raises Refusal."""
        self._stored = stored
        for name in self._keywords.keys() - (_KEYWORDS.keys() - (set() if stored else {"no_start"})):
            raise Refusal(unknown("keyword", name, _KEYWORDS.keys() - {name}))
        keys = {_KEYWORDS[name]: value for name, value in self._keywords.items()}
        home, environment = _home(stored=stored), self._environment(keys.pop("cwd", None), keys.pop("env", None))
        config = load_config(home) if stored else _NamedOnlyConfig()
        call = self._take_call(keys)
        with under("vars"):
            variables = named(text)(self._data(keys.pop("vars", {})))
        flags = {key: self._flag(key, value) for key, value in keys.items() if key in OPTION_FOR}
        words = self._words(flags)
        files = (
            [locate(os.fspath(keys["definition"]), environment.folder, environment.env)] if "definition" in keys else []
        )
        if not (words or flags or files or call):
            raise Refusal("say what to watch: a URL, host:port, or a keyword such as http=, file= or call=")

        def admitted(requests: Sequence[Request], stdin_used: bool) -> Batch:
            if len(requests) > 1:
                raise Refusal("this is a list of watches, and one is expected; put them under all")
            return admit(requests, home, config, environment, origin="python", stored=stored)

        batch = admit_typed(
            admitted, words, flags, variables, files, home, config, any_holds=bool(keys.get("any")), target=call
        )
        kinds = {each.definition.kind for each in batch.watches[0].walk()}
        if not stored and kinds & {"command", "tool"} and signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
            raise Refusal("this program ignores SIGCHLD, so every command would seem to exit 0; set it to SIG_DFL")
        return batch, home

    def _environment(self, cwd: object, env: object) -> Environment:
        try:
            folder = os.path.abspath(text(self._data(os.curdir if cwd is None else cwd)))
        except FileNotFoundError:
            raise Refusal("the current folder has been deleted; change to another") from None
        if not os.path.isdir(folder):
            raise Refusal(f"{folder} is not a folder", key="cwd")
        with under("env"):
            variables = dict(os.environ) if env is None else named(text)(self._data(env))
        return Environment(folder, variables, umask=_umask() if self._stored else None)

    def _words(self, flags: dict[str, list[Any]]) -> list[str]:
        """The bare targets that are text. A `Path` is put among the files."""
        for target in self._targets:
            if isinstance(target, os.PathLike):
                flags.setdefault("file", []).append(os.fsdecode(target))
            elif not isinstance(target, str):
                advice = "give a function as call=" if callable(target) else "give a URL, host:port or a Path"
                raise Refusal(f"{type(target).__name__} is no bare target; {advice}, and the bound as timeout=")
        return [target for target in self._targets if isinstance(target, str)]

    def _flag(self, key: str, value: object) -> list[Any]:
        """The values that the key's flag would have been given, one for each time."""
        with under(key):
            data = self._data([value] if key in _COMMANDS and isinstance(value, os.PathLike) else value)
        repeats = OPTION_FOR[key].repeats or (key in KINDS and key not in _COMMANDS)
        if isinstance(data, list) and not data and key in KINDS:
            raise Refusal("is an empty list", key=key)
        return data if repeats and isinstance(data, list) else [data]

    def _take_call(self, keys: dict[str, Any]) -> dict[str, object]:
        """Take `call` out of a definition's keys, with the conditions that are functions of its value."""
        if "call" not in keys:
            for key in (key for key in _TESTS if callable(keys.get(key))):
                raise Refusal("can be a function only beside call; write the condition as text", key=key)
            return {}
        if self._stored:
            raise Refusal("a function can't be stored; use wait(), or watch a command", key="call")
        if not callable(function := keys.pop("call")):
            if hasattr(function, "__await__") and hasattr(function, "close"):
                function.close()  # or Python would warn that it was never awaited
            raise Refusal("takes the function itself, not what it returns; write call=lambda: ...", key="call")
        from watchtui._api.calls import Call

        tests: dict[str, Callable[[Any], object]] = {key: keys.pop(key) for key in _TESTS if callable(keys.get(key))}
        inline = bool(keys.pop("inline", self._keywords.get("inline")))
        self.calls.append(Call(function, tests.get("until"), tests.get("fail_when"), self._engine, inline=inline))
        return {"call": self.calls[-1], **{key: _TESTS[key] for key in tests}}

    def _data(self, value: object) -> Any:
        """As a YAML file would give it."""
        match value:
            case Enum():
                return self._data(value.value)
            case None | str() | int() | float():
                return value
            case os.PathLike():
                return os.fsdecode(value)
            case timedelta():
                return value.total_seconds()
            case datetime():
                return value.isoformat(" ", "seconds")
            case Decimal():
                return str(value)
            case Mapping():
                keys = {str(key): item for key, item in value.items()}
                call = self._take_call(keys) if callable(keys.get("call")) else {}
                return call | {key: self._under(key, item) for key, item in keys.items()}
            case list() | tuple() | range() | Set():
                return [self._data(item) for item in value]
        raise Refusal(f"takes no {type(value).__name__}; give text, a number, a Path, a list or a dict")

    def _under(self, key: str, value: object) -> Any:
        with under(key):
            return self._data(value)


def _home(*, stored: bool) -> Home:
    try:
        return Home.find()
    except Refusal:
        if stored:
            raise
        # Root in somebody's home folder, as in many CI containers. It is refused only once config.yaml is needed.
        return Home(os.devnull, os.devnull)


def _umask() -> int:
    """This process could read its own only by setting it."""
    return int(subprocess.run(["/bin/sh", "-c", "umask"], capture_output=True, check=True).stdout, 8)
