"""Jobs outlive their watches on purpose, so each test ends those that it has started."""

import json

import pytest

from watchtui._system.process_groups import ProcessGroup


@pytest.fixture
def program(program):
    yield program
    for started in program.home.glob("jobs/*/started"):
        ProcessGroup(*json.loads(started.read_text())).end(grace=0)
