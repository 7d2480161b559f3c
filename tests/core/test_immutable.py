"""`immutable` classes compare and print as dataclasses do."""

from dataclasses import field

import pytest

from watchtui._core.immutable import immutable


@immutable(slots=True)
class Account:
    name: str
    password: str = field(default="", repr=False)
    visits: int = field(default=0, compare=False)


def test_values_are_equal_if_their_class_and_their_compared_fields_are():
    assert Account("me", "x", visits=1) == Account("me", "x", visits=2)
    assert Account("me", "x") != Account("me", "y")
    assert Account("me", "x") != ("me", "x")


def test_a_field_that_is_kept_from_the_repr_is_not_printed():
    assert repr(Account("me", "hunter2")) == "Account(name='me', visits=0)"


def test_a_value_that_compares_by_its_fields_cannot_be_hashed():
    with pytest.raises(TypeError):
        hash(Account("me"))
