import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import promises
from watchtui._core.errors import Refusal
from watchtui._core.parsing.yaml_loader import MAX_FILE_BYTES, load_document, load_documents

CLEAN = "name: café\nhttp:\n  url: http://a\n  cert:\n    - a.pem\nmatch: 'a b'\nfail_match: a b\n"
READ = {"name": "café", "http": {"url": "http://a", "cert": ["a.pem"]}, "match": "a b", "fail_match": "a b"}
SAVED = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "two files joined": "\ufeff# mine\n\ufeff" + CLEAN,
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "empty documents": f"---\n# nothing\n---\n{CLEAN}...\n---\n",
    "trailing spaces and tabs": CLEAN.replace("\n", " \t\n"),
    "lines of tabs": CLEAN.replace("\n", "\n\t\n\t# note\n"),
    "tabs after colons and dashes": CLEAN.replace(": ", ":\t").replace("- ", "-\t"),
    "non-breaking margins": CLEAN.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").replace("- ", "-\xa0"),
    "non-breaking trails": CLEAN.replace("\n", "\xa0\n"),
    "french colons": CLEAN.replace(": ", "\xa0: "),
    "comments": CLEAN.replace("\n", "  # why\n"),
    "json with tabs": json.dumps(READ, indent="\t"),
    "json, compact": json.dumps(READ, separators=(",", ":")).replace("/", "\\/"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert load_documents(SAVED[saved]) == [READ]


@pytest.mark.parametrize("typed", ["1.10", "no", "010", "1:30", "0x1F", "2026-01-05", "1e3", "a#b", "10\xa0km"])
def test_a_scalar_keeps_its_spelling(typed):
    assert load_document(f"name: {typed}") == {"name": typed}


def test_each_document_is_read_and_each_key_knows_its_line():
    first, second = load_documents("a: 1\r\n---\r\n\r\n- b: 2\r\n")
    assert [key.line for key in (*first, *second[0])] == [1, 4]


def test_a_merge_fills_in_what_is_not_given():
    assert load_document("- &a {x: 1, y: 2}\n- {<<: *a, y: 3}")[1] == {"x": "1", "y": "3"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: 2\na: 3", 3, '"a" is repeated from line 1'),
        ("a: 1\nmatch: build #18", 2, 'short at the "#"'),
        ("é: é\r\ncolour: #fff", 2, 'short at the "#"'),
        ('until: "x" in text', 1, "single quotes"),
        ("match: ERROR: full", 1, "single quotes"),
        ("match: *.log", 1, "single quotes"),
        ("until: !done", 1, "single quotes"),
        ("a: !!python/object:os.system x", 1, "tag"),
        ('match: "\\d+"', 1, "backslashes"),
        ("```yaml\na: 1\n```", 1, "remove the ```"),
        ("a:\n\tb: 1", 2, "not tabs"),
        ("a: 1\ntimeout:30s\nb: 2", 2, "space after"),
        ("args: {id:7}", 1, "space after"),
        ('a: "open\nb: 2\n', 1, "not valid YAML"),
        ("a: 1\nb: \x1b[0m", 2, "control character"),
        ("a: 1\nb: café".encode("cp1252"), 2, "save the file as UTF-8"),
        ("[" * 100_000, 1, "nest"),
        ("[" * 52 + "]" * 52, 1, "limit of 50 levels"),
        ("a: &a [*a]", 1, "alias"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_line_and_the_cause(text, line, cause):
    with pytest.raises(Refusal) as refusal:
        load_documents(text)
    assert refusal.value.line == line and cause in refusal.value.problem


@pytest.mark.parametrize(("width", "levels", "cause"), [(9, 12, "20 MB"), (1, 1500, "50 levels")])
def test_aliases_cannot_get_round_the_limits(width, levels, cause):
    lines = [f"- &a{level + 1} [{', '.join([f'*a{level}'] * width)}]" for level in range(levels)]
    with pytest.raises(Refusal, match=cause):
        load_documents("\n".join(["- &a0 x", *lines]))


def test_a_file_may_be_as_large_as_the_limit():
    assert load_documents(b"#" * MAX_FILE_BYTES) == []
    with pytest.raises(Refusal, match="5 MB"):
        load_documents(b"#" * (MAX_FILE_BYTES + 1))


TEXTS = st.text(max_size=20)
JSON = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=10)


@given(st.lists(JSON), st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_is_yaml(value, indent, escaped):
    assert load_document(json.dumps(value, indent=indent, ensure_ascii=escaped).encode()) == value


@pytest.mark.parametrize("text", ["a\x7fb", "a\x85b", "a \u2028 b", "\uffff", "😀", "\\ud83d\\ude00"])
@pytest.mark.parametrize("escaped", [True, False])
def test_json_may_hold_what_yaml_may_not(text, escaped):
    assert load_document(json.dumps({"<<": text}, ensure_ascii=escaped)) == {"<<": text}


@given(st.binary() | st.text(" \n\t-:?[]{},#&*!|>'\"%@a\\<\xa0").map(str.encode))
def test_any_bytes_are_read_or_refused(data):
    promises.definitions(data)
