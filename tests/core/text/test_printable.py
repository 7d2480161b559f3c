import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.text.printable import cut, one_line, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("\x1b]52;c;AAAA\x07copied", "copied"),
        ("\x1b\x1b[0m[2J", "\ufffd[2J"),
        ("\x9b2J\x07\u202e\ud800", "\ufffd2J\ufffd\ufffd\ufffd"),
        ("café\r\n\t日本", "café\n    日本"),
    ],
)
def test_text_cannot_drive_a_terminal(text, shown):
    assert printable(text) == shown


def test_lines_are_joined_by_one_space():
    assert one_line("\na  b  \r\n\n   c\rd\n") == "a  b c d"


def test_cut_text_says_so():
    assert (cut("abcd", 4), cut("abcde", 4)) == ("abcd", "abc…")


@given(st.text(st.sampled_from("\x1b[]0;m\x07\\\r\n\x9b a") | st.characters()))
def test_no_control_character_gets_through(text):
    assert not {unicodedata.category(each) for each in printable(text).replace("\n", "") + one_line(text)} & {
        "Cc",
        "Cs",
    }
