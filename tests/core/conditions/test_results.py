import pytest

from watchtui._core.conditions import Condition, Scope, run
from watchtui._core.errors import Ambiguous

READING = r"""{
  "state": "up", "nil": null, "n": 5, "zero": 0, "half": 0.5, "digits": "42", "nine": "9", "yes": "TRUE", "on": true,
  "tag": "1.10", "fw": 7.10, "big": 9007199254740993, "huge": 1e999999999, "nan": NaN, "word": "n/a", "a-b": 1,
  "text": "inner", "http": 1, "file": {"size": 3}, "args": 2, "ﬁn": 1, "größe": 2, "dir": "C:\\new",
  "said": "a \"b\" 'c'",
  "none": [], "tags": ["a", 2], "holes": ["a", null], "map": {"0": "x", "k": null}, "status": {},
  "jobs": [{"ok": true, "kind": "web", "ports": [1, 2]}, {"ok": false, "kind": "db", "ports": [3]}],
  "patchy": [{"ok": true, "kind": "web"}, {"ok": false}, {"kind": "db"}]
}"""
FACTS = {"status": 200, "elapsed": 0.1, "headers": {"etag": "x"}}

TRUE = r"""
state == "up" and on
poll.state == poll["state"]
poll["a-b"] in [1, 2]
poll.text == "inner" and poll.http == 1 and file.size == 3 and args == 2
reachable and http.status == 200 and http.elapsed == 0.1
http.headers["ETag"] == "x" and "ETAG" in http.headers and not has(http.headers.age)
captured.id == 7 and not has(captured.other)
on == true and on == True and nil == null and nil == None
tags[0] == "a" and tags[-1] == 2 and map[0] == "x"
ﬁn == 1 and größe == 2
dir == "C:\new" and said == "a \"b\" \'c\'"
0 < half <= 0.5 < n != 6
-1 < zero
"a" in tags and "2" in tags and "k" in map and "p" in state and 4 in digits
"z" not in tags and "z" not in map and "z" not in state
state in ("up", "down")
nil in [null, "x"] and state not in [null, "x"] and null in holes
state != null and tags != null
digits == 42 and n == "5" and n == "5.0" and n == 5.0 and tag == 1.1
big == "9007199254740993" and big != 9007199254740992 and big > 9007199254740992.5
huge > big and huge == "1e999999999"
yes == true and on == "True" and on != 1
tag != "1.1" and state != "UP"
digits > nine
tags == ["a", "2"] and none == [] and tags != map
len(tags) == 2 and len(state) == 2 and len(map) == 2 and len(none) == 0
lower(yes) == "true" and lower(n) == "5"
matches(digits, "^\d+\b") and matches(n, r"^\d$")
has(zero) and not has(nil) and not has(gone) and not has(status.active) and not has(tags[9])
default(status.active, 0) == 0 and default(nil, 1) == 1 and default(zero, 1) == 0
version(fw) > version("7.9") and version(tag) == "v1.10.0"
any(j.ok for j in jobs) and all(j.ok for j in jobs if j.kind == "web")
all(any(p > 0 for p in j.ports) for j in jobs)
all(any(j > 0 for j in j.ports) and has(j.kind) for j in jobs)
any(not has(p.kind) for p in patchy)
any(p.ok for p in patchy)
gone or on
on or tags > 1
"""
FALSE = """
nil
state == null
gone and zero
zero and tags > 1
n < 1 < gone
any(x for x in none)
all(j.ok for j in jobs)
all(p.ok for p in patchy)
state in []
state == 5
"""
UNKNOWN = """
gone
not gone
gone != 1
gone == null
gone not in [null]
gone not in []
gone or zero
gone and on
nil != "x"
nil == nil
nil < 1
nil not in ["x"]
"x" not in nil
"x" not in holes
state not in [gone]
word < 5
word > state
on > 0
nan > 0
nan != 0
nan
tags[5] != 1
none.field != 1
state.field != 1
len(nil) == 0
lower(nil) != "x"
not matches(nil, "x")
has(gone.child)
has(nil.child)
has(state.child)
default(gone.child, 0) == 0
has(http.cert_days)
version(word) != version("1")
all(x for x in none)
all(x for x in nil)
any(x for x in gone)
all(j.ok for j in jobs if j.kind == "cache")
all(p.ok for p in patchy if p.kind == "web")
any(not p.ok for p in patchy if p.kind == "web")
"""


def result(source, text=READING, **scope):
    scope = {"reachable": True, "kind": "http", "facts": FACTS, "captured": {"id": "7"}} | scope
    condition = Condition.parse(source, scope["kind"], [*FACTS, "cert_days"], "args" in scope)
    quick = condition.holds(Scope(text, **scope), {}, 0)
    assert condition.evaluate(Scope(text, **scope), {}, 0).result is quick
    return quick


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (source, expected)
        for table, expected in ((TRUE, True), (FALSE, False), (UNKNOWN, None))
        for source in table.strip().splitlines()
    ],
)
def test_a_condition_is_true_false_or_unknown(source, expected):
    assert result(source) is expected


@pytest.mark.parametrize(
    "value", ["null", "false", "0", "0.0", '""', "[]", "{}", '"False"', '"0"', '"NULL"', '"None"', '"no"', '"OFF"']
)
def test_these_bare_values_are_false(value):
    assert result("x", f'{{"x": {value}}}') is False


@pytest.mark.parametrize("value", ["true", "-1", '"nope"', "[0]", '{"a": null}'])
def test_other_bare_values_are_true(value):
    assert result("x", f'{{"x": {value}}}') is True


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("tags > 1", "tags"),
        ('"a" != tags', "tags"),
        ("map == 1", "map"),
        ('tags in ["a"]', "tags"),
        ('"web" not in jobs', "an item of jobs"),
        ("jobs.ok", "jobs.ok"),
        ("has(jobs.ok)", "jobs.ok"),
        ('matches(tags, "a")', "tags"),
        ("all(x for x in map)", "map"),
        ("gone and tags > 1", "tags"),
    ],
)
def test_a_list_or_mapping_in_place_of_a_value_is_ambiguous(source, name):
    with pytest.raises(Ambiguous, match=f"^{name}"):
        result(source)


@pytest.mark.parametrize(
    "source",
    [
        '"x" not in text',
        "not poll",
        "not has(error)",
        "default(n, 0) == 0",
        "not has(captured.x)",
        "not has(text)",
        "not has(http.headers.etag)",
    ],
)
def test_nothing_is_known_of_the_content_of_an_unreadable_poll(source):
    assert result(source, None, reachable=False, facts={}) is None


def test_reachable_and_the_facts_are_known_on_an_unreadable_poll():
    assert result("not reachable and http.status == 404", None, reachable=False, facts={"status": 404}) is True
    assert result("not reachable", None, reachable=None) is None


def test_a_reading_that_is_not_json_is_raw_text_with_no_fields():
    assert result('text == "up" and poll._raw == "up"', " up\r\n") is True
    assert result("not has(error)", '{"err') is None
    assert result("not has(error)", "503") is None


def test_args_hides_a_field_only_on_a_watch_that_has_arguments():
    assert result('args.host == "a" and poll.args == 2 and matches(state, args.re)', args={"host": "a", "re": "^u"})


def test_a_condition_may_be_indented_and_span_lines():
    assert result('\n   state == "up"   # the usual\r\n\tand n == 5\n') is True


def test_a_loop_within_a_loop_runs_out_of_steps_but_one_pass_does_not(monkeypatch):
    monkeypatch.setattr(run, "STEPS", 10)
    numbers = "[" + ",".join("1" * 2000) + "]"
    assert result("all(x == 1 for x in poll)", numbers) is True
    for source in ("all(all(x == y for y in poll) for x in poll)", "any(2 in poll for x in poll)"):
        with pytest.raises(Ambiguous, match="too many steps"):
            result(source, numbers)


def test_the_regex_time_limit_is_for_the_whole_evaluation(monkeypatch):
    monkeypatch.setattr(run, "TIME_LIMIT", 0.05)
    each_is_quick_enough = "[" + ",".join(['"' + "a" * 20 + 'b"'] * 5000) + "]"
    with pytest.raises(Ambiguous, match="time limit"):
        result('any(matches(x, "(a|aa)+$") for x in poll)', each_is_quick_enough)
