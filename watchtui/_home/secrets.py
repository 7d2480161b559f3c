"""Finding the values of `{env.NAME}` and `{secret.NAME}`."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Callable

from watchtui._core.errors import MissingSecret, Refusal, unknown
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.literals import LITERALS
from watchtui._core.text.secret_names import is_switch
from watchtui._core.text.templates import render, tokens
from watchtui._home.config import Config, SecretSource
from watchtui._home.environment import Environment
from watchtui._system.paths import locate
from watchtui._system.threads import in_thread

# A password manager is too slow to ask on every poll.
_COMMAND_CACHE_SECONDS = 60
_COMMAND_SECONDS = 20
_MAX_SECRET_BYTES = 64 * 1024
# Unless its name says secret, a shorter `{env.NAME}` is a version or a count.
_SHORTEST_VARIABLE = 3


class Secrets:
    """The secrets of the watches that share one environment, and the mask that knows their values."""

    def __init__(self, environment: Environment, config: Callable[[], Config]) -> None:
        self.environment = environment
        self.mask = Mask(environment.secrets)
        self._config = config
        self._from_commands: dict[str, tuple[float, str]] = {}
        self._command_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def fill(self, text: str) -> str:
        if "{" not in text:
            return text
        values = dict(LITERALS)
        for token in dict.fromkeys(tokens(text)):
            if token.startswith(("env.", "secret.")):
                values[token] = value = await self._value(token)
                if token.startswith("secret.") or (len(value) >= _SHORTEST_VARIABLE and not is_switch(value)):
                    self.mask.add(value)
        return render(text, values.get)

    def hide(self, value: str) -> None:
        self.mask.add(value)

    def forget(self) -> None:
        """Ask the commands again next time: a token may have expired."""
        self._from_commands.clear()

    async def _value(self, token: str) -> str:
        namespace, _, name = token.partition(".")
        if namespace == "env":
            return self._variable(name)
        try:
            sources = self._config().secrets
        except Refusal as refusal:
            raise MissingSecret(f'secret "{name}" can\'t be looked up: {refusal}') from None
        if name not in sources:
            raise MissingSecret(unknown("secret", name, sources) + " (secrets are defined in config.yaml)")
        try:
            value = await self._from(sources[name])
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or ("it is not text" if isinstance(error, UnicodeError) else error)
            raise MissingSecret(f'secret "{name}" can\'t be read: {cause}') from None
        if not value:
            raise MissingSecret(f'secret "{name}" is empty')
        return value

    def _variable(self, name: str) -> str:
        if name not in self.environment.env:
            raise MissingSecret(f"the environment variable {name} was not set where the watch was added")
        return self.environment.env[name]

    async def _from(self, source: SecretSource) -> str:
        if source.how == "file":
            return await in_thread(lambda: self._read(source.what))
        if source.how == "command":
            async with self._command_locks[source.what]:
                asked_at, value = self._from_commands.get(source.what, (None, ""))
                if asked_at is None or time.monotonic() - asked_at > _COMMAND_CACHE_SECONDS:
                    value = await self._run_command(source.what)
                    self._from_commands[source.what] = (time.monotonic(), value)
                return value
        return self._variable(source.what) if source.how == "env" else source.what

    def _read(self, path: str) -> str:
        with open(locate(path, self.environment.folder, self.environment.env), "rb") as file:
            return _decode(file.read(_MAX_SECRET_BYTES + 1))

    async def _run_command(self, command: str) -> str:
        from watchtui._system.child import run

        environment = self.environment
        try:
            async with asyncio.timeout(_COMMAND_SECONDS):
                done = await run(
                    ["/bin/sh", "-c", command], folder=environment.folder, env=environment.env, umask=environment.umask
                )
        except TimeoutError:
            raise OSError(f"its command did not finish in {_COMMAND_SECONDS}s") from None
        if done.exit_code != 0 and not done.overflowed:  # its output is left out, as it may be a part of the secret
            raise OSError(f"its command exited with {done.exit_code}")
        # `pass` and its like put notes after the first line.
        return _decode(done.stdout).partition("\n")[0].strip()


def _decode(data: bytes) -> str:
    if len(data) > _MAX_SECRET_BYTES:
        raise OSError("it is over the limit of 64 KB")
    return data.decode(json.detect_encoding(data)).strip()
