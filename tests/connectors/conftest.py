import pytest

from tests.support.bench import Preview


@pytest.fixture
def bench(watchtui_home, tmp_path):
    return Preview(watchtui_home, tmp_path)
