import pytest

from tests.support.histories import without_runner
from watchtui._home.paths import Home
from watchtui._store.database import open_database


@pytest.fixture
async def database():
    async with open_database(Home.find()) as database:
        yield without_runner(database)
