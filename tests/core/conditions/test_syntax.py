import pytest

from watchtui._core.conditions import Condition, Scope, path_source, quote
from watchtui._core.errors import Refusal

pytestmark = pytest.mark.filterwarnings("error")


def parse(source):
    return Condition.parse(source, "http", ["status", "headers"], has_args=True)


@pytest.mark.parametrize(
    ("source", "column", "hint"),
    [
        ("  ", 1, "empty"),
        ("a = 1", 3, "=="),
        ("a && b", 3, "write and"),
        ("a || b", 3, "write or"),
        ("a AND b", 3, "lower case"),
        ("!a", 1, "write not"),
        ("a is None", 1, "== null"),
        ("a ==", 5, "syntax"),
        ("(a == 1", 1, "never closed"),
        ('a == "x', 6, "never closed"),
        ("a == “x”", 6, "straight"),
        ("a ≥ 1", 3, ">="),
        ("$.a", 1, "bare names"),
        (".a == 1", 1, "dot"),
        ("items.0.a", 6, "items[0]"),
        ("status.from == 1", 8, '["from"]'),
        ("class == 1", 1, 'poll["class"]'),
        ("  build-id == 1", 3, 'poll["build-id"]'),
        ("a + 1 > 2", 1, "arithmetic"),
        ('a.lower() == "x"', 1, "lower(a)"),
        ("lenn(a) > 1", 1, '"len"'),
        ("open(a)", 1, "unknown function"),
        ("default(a) == 1", 1, "default(field, 0)"),
        ("a[1:]", 3, "slices"),
        ("a[b]", 3, "quoted text"),
        ("a if b else c", 1, "default()"),
        ('a in {"x"}', 6, "[1, 2]"),
        ('a in ["x" "y"]', 11, "comma"),
        ("a == 1or b", 6, "not a number"),
        ("unchanged(a) > 30s", 16, "seconds"),
        ("a == 007", 6, '"007"'),
        ("a == 1.2.3", 6, "version("),
        ("a >= 7.10", 6, 'version("7.10")'),
        ("a == 2.500", 6, "2.5 for the number"),
        ('"größe" == é and v >= "1.9"', 23, "version("),
        ("a > null", 5, "ordered"),
        ('matches(a, "(")', 12, "bad regex"),
        ("matches(a, b)", 12, "quoted text"),
        ("1 == 1", 1, "reads nothing"),
        ("all(x for x in [1])", 1, "reads nothing"),
        ('a == "x" or "y"', 13, 'in ["a", "b"]'),
        ("http.staus == 200", 1, '"http.status"'),
        ("http.version == 2", 1, "poll.http"),
        ("all(items)", 5, "generator"),
        ("all(y for x in a for y in x)", 4, "one generator"),
        ("len([x for x in a]) > 0", 5, "all() or any()"),
        ("any(changed(x.a) for x in b)", 5, "variable"),
        ("a\x00", 2, "control character"),
        ("(" * 51 + "a" + ")" * 51, 51, "50 levels"),
        ("not " * 51 + "a", 205, "50 levels"),
        ("a" * 4001, 4001, "4,000"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_refusal_gives_the_column_and_a_hint(source, column, hint):
    with pytest.raises(Refusal) as refusal:
        parse(source)
    assert str(refusal.value).startswith(f"column {column}: ")
    assert hint in str(refusal.value)


@pytest.mark.parametrize(
    "source", ["not " * 999 + "a", "-" * 3999 + "a", "a" + "+a" * 1999, "a" + ".a" * 1999], ids=len
)
def test_nesting_that_would_exhaust_the_stack_is_refused(source):
    with pytest.raises(Refusal):
        parse(source)


def test_a_refusal_in_a_condition_of_several_lines_names_the_line():
    with pytest.raises(Refusal, match="column 9 of the condition's line 2"):
        parse("a\n  and b = 1")


@pytest.mark.parametrize(
    "source",
    ["a > 0.50", "a > 1.00", "a > 7.0", "a > 7.11", "not " * 50 + "a", "(" * 50 + "a" + ")" * 50, "a" * 4000],
    ids=lambda source: source[:12],
)
def test_what_is_just_within_the_rules_is_accepted(source):
    assert parse(source).needs_content


@pytest.mark.parametrize(
    ("source", "names", "needs_content"),
    [
        ("reachable and http.status == 200", {"reachable", "http.status"}, False),
        ('http.headers["etag"] == args.tag', {"http.headers", "args.tag"}, False),
        ("captured.x", {"captured.x"}, True),
        ("poll.reachable and text", {"poll", "text"}, True),
        ("file.exists and any(reachable for reachable in polls)", set(), True),
    ],
)
def test_a_condition_knows_what_it_reads(source, names, needs_content):
    assert (parse(source).names, parse(source).needs_content) == (names, needs_content)


@pytest.mark.parametrize(
    ("source", "patterns"),
    [
        (r'matches(text, "\d") or "a.b" in text', (r"\d", r"a\.b")),
        ('"a" not in text', None),
        ('"a" in text or done', None),
        ('matches(poll.text, "a")', None),
    ],
)
def test_patterns_are_given_only_when_a_line_without_them_can_be_skipped(source, patterns):
    assert parse(source).patterns == patterns


def test_a_condition_says_whether_it_is_costly_or_remembers():
    sources = ["a", 'matches(a, "x")', "any(x for x in a)", "changed(a)"]
    assert [parse(source).costly for source in sources] == [False, True, True, False]
    assert [parse(source).remembers for source in sources] == [False, False, False, True]


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ('say "hi"', 'say "hi"'),
        (r"\"x\'", "\"x'"),
        (r"a\\", "a\\"),
        (r'\\"', '\\"'),
        ("a\nb", "a\nb"),
        ('"" #', '"" #'),
    ],
)
def test_match_takes_any_quotes_and_backslashes(pattern, text):
    assert Condition.matching(pattern).holds(Scope(text, reachable=True), {}, 0) is True


@pytest.mark.parametrize("text", ["a\\", r"a\"b"])
def test_text_that_has_no_literal_is_refused(text):
    with pytest.raises(Refusal):
        quote(text)


@pytest.mark.parametrize(
    ("steps", "source"),
    [
        (["items", 0, "name"], "items[0].name"),
        (["build-id"], 'poll["build-id"]'),
        (["text"], "poll.text"),
        (["file", "from"], 'poll.file["from"]'),
        ([0], "poll[0]"),
        ([], "poll"),
    ],
)
def test_a_path_is_spelled_so_that_no_name_hides_it(steps, source):
    assert path_source(steps) == source
