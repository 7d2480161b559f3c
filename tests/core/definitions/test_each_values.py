"""The ways to list an `each`'s values."""

import pytest

from watchtui._core.definitions.each_values import TooMany, each_values
from watchtui._core.errors import Refusal

FILES = {
    "hosts": "\ufeff# the fleet\r\na\r\n\r\n b  # primary\ra\n{1..2},c#d\n",
    "nobody": "# yet\n",
    "table": "a\nb\tc\n",
}


def values(node, room=1000):
    return each_values(node, room, FILES.__getitem__)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("a, b,a", "a b"),
        ("a\nb,\n c\n", "a b c"),
        ("web{08..11}", "web08 web09 web10 web11"),
        ("{9..11},{3..1}", "9 10 11 3 2 1"),
        ("{0..10..5}", "0 5 10"),
        ("{a..b}{1,2}.x,db", "a1.x a2.x b1.x b2.x db"),
        ("web{,-old}", "web web-old"),
        ("{x}", "{x}"),
        (["a,b", "n{1..2}", "{c,d}", "@hosts", 80], "a,b n1 n2 {c,d} @hosts 80"),
        ("@hosts,z", "a b {1..2},c#d z"),
        (8080, "8080"),
    ],
)
def test_values_come_in_order_without_repeats(node, expected):
    assert values(node) == expected.split()


@pytest.mark.parametrize(
    ("node", "problem"),
    [
        ("", "no values"),
        ([], "no values"),
        (None, "no values"),
        ("a,@nobody", "nobody has no values"),
        ("a,,b", "empty"),
        ("a,", "empty"),
        (",a", "empty"),
        (["a", None], "empty"),
        ([["a"]], "one text"),
        ("@table", "line 2 of table: the value has a control character"),
        ("web{01-12}", "not a range"),
        ("web{1...3}", "not a range"),
        ("web{1..n}", "not a range"),
    ],
)
def test_a_list_that_cannot_be_what_was_meant_is_refused(node, problem):
    with pytest.raises(Refusal, match=problem):
        values(node)


@pytest.mark.parametrize("node", ["{1..4}", "a,b,c,d", "{1..2}{1..2}", "{1..99999999999999999999999}", "{a,b}" * 1500])
def test_too_many_values_are_refused_without_being_made(node):
    with pytest.raises(TooMany):
        values(node, room=3)


def test_repeats_take_no_room():
    assert values("{1..3},{1..3},2", room=3) == ["1", "2", "3"]
