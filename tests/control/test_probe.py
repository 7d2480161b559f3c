"""A probe tells our own faults from the target's by the exception, never by the error's wording."""

import pytest

from watchtui._control import probe
from watchtui._control.admission import Request, admit
from watchtui._core.errors import WatchtuiError
from watchtui._core.reading import Cause, Reading
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

LOOKALIKE = "internal error: ImportError: no module named job"


class ScriptedTarget:
    def __init__(self, *outcomes):
        self._outcomes = iter(outcomes)

    async def read(self):
        if isinstance(outcome := next(self._outcomes), Exception):
            raise outcome
        return outcome


@pytest.mark.parametrize(
    "afterwards", [Reading("ok"), Reading.failed(Cause.DOWN, LOOKALIKE), WatchtuiError(LOOKALIKE), TimeoutError()]
)
async def test_only_an_unexpected_exception_in_the_latest_poll_is_an_internal_error(monkeypatch, afterwards):
    failed_import, home, environment = ImportError("gone"), Home.find(), Environment("/", {})
    monkeypatch.setattr(probe, "open_target", lambda *_: ScriptedTarget(failed_import, afterwards))
    [admitted] = admit([Request({"file": "flag", "timeout": 60})], home, Config(), environment, origin="test").watches
    opened = probe.Probe(admitted.definition, None, Secrets(environment, Config), home, Config)
    await opened.read()
    assert opened.internal_error is failed_import
    await opened.read()
    assert opened.internal_error is None
