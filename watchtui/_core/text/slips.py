"""Telling a slip of the fingers from another name."""


def is_one_edit(one: str, other: str) -> bool:
    """Whether, case aside, they differ at most by a character that is added, changed or swapped with the next."""
    if abs(len(one) - len(other)) > 1:
        return False
    one, other = one.lower(), other.lower()
    same = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return True
    one, other = one[same:], other[same:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one == other[1::-1] + other[2:]
