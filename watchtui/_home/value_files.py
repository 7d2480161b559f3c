"""Opening the file of an `each`'s values."""

import json

from watchtui._core.errors import Refusal
from watchtui._home.environment import Environment
from watchtui._system.paths import locate

_MAX_BYTES = 5 * 1024 * 1024


class ValueFiles:
    """Reads each file once, so that all of a definition sees the same list, also from a pipe."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._texts: dict[str, str] = {}

    def read(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._read(path)
        return self._texts[path]

    def _read(self, path: str) -> str:
        try:
            with open(locate(path, self._environment.folder, self._environment.env), "rb") as file:
                data = file.read(_MAX_BYTES + 1)
            if len(data) > _MAX_BYTES:
                raise Refusal(f"{path} is over the limit of 5 MB")
            return data.decode(json.detect_encoding(data))
        except OSError as error:
            raise Refusal(f"{path} can't be read: {error.strerror}") from None
        except UnicodeError:
            raise Refusal(f"{path} is not UTF-8 text; save the file as UTF-8") from None
