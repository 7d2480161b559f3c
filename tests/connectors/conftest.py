import pytest

from tests.support.bench import Bench


@pytest.fixture
def bench(watchtui_home, tmp_path):
    return Bench(watchtui_home, tmp_path)
