"""Long names are cut where they agree."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from watchtui._ui.lines import distinct


def cut(names, width):
    return [distinct(name, names, width) for name in names]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["patch tuesday web01", "patch tuesday web02"], ["patch …web01", "patch …web02"]),
        (["web01.example.com", "web02.example.com"], ["web01.examp…", "web02.examp…"]),
        (["deploy shop eu canary", "deploy shop us canary"], ["deploy s…eu…", "deploy s…us…"]),
        (["nightly backup", "short"], ["nightly bac…", "short"]),
        (["/srv/exports/2026/report.csv"], ["/srv/e…t.csv"]),
    ],
)
def test_a_name_keeps_the_word_that_sets_it_apart(names, expected):
    assert cut(names, 12) == expected


def test_names_that_differ_in_several_places_or_only_in_length_stay_distinct():
    names = [f"patch tuesday {region} frontend {host}" for region in ("eu", "us") for host in ("web1", "web10", "db")]
    assert len(set(cut(names, 12))) == len(names)


@given(st.lists(st.text("ab /東", min_size=1, max_size=30), max_size=6), st.integers(1, 20))
def test_a_cut_name_is_never_too_wide(names, width):
    assert all(cell_len(name) <= width for name in cut(names, width))
