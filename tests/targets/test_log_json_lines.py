"""A condition on JSON lines skips lines, and must end a watch just as judging each line would."""

import json
import random

import pytest

from tests.support.story import Story
from watchtui._core.conditions import Condition, Scope
from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.reading import Reading
from watchtui._targets.log.line_filter import LineFilter, numbered

pytestmark = pytest.mark.usefixtures("scanner")

KEYS = ["msg", "n", "job", "a/é"]
TEXTS = ["done", "Done", "not done", "", "a/b", 'a"b', "a\\b", "a\tb", "é", "e\u0301", "\U0001f600", "TRUE", "false"]
TEXTS += ["500", " +0500 ", "5e2", "0.5", "0"]
OTHERS = ["500", "500.0", "5e2", "0.5E3", "5000e-1", "-500", "0.5", "5e-1", "0", "-0", "7", "true", "false", "null"]
FIELDS = ["msg", "msg", "n", "job.msg", "job.job.n", 'poll["a/é"]']
RARE_FIELDS = ["msg[0]", "poll", "poll._raw", "captured", "captured.word", "log.lines", "text", "len(msg)"]
RARE_FIELDS += ["lower(msg)", "default(n, 500)", "has(n)"]
LITERALS = [*(f"'{text}'" for text in TEXTS), "500", "500.0", "-500", "0.5", "0", "true", "false", "null"]
TESTS = ["F == L"] * 6 + ["L == F", "F != L", "F in [L, L]", "F not in [L, L]", "L in F", "L not in F", "F", "has(F)"]
TESTS += ["F > 7", "0 < F <= 500", "F == F", "F == [L]", "matches(F, '^d')", "any(x == L for x in F)", "L in text"]


def spelled(pick, text):
    """As a JSON string, in any of the ways that programs have."""
    if pick.random() < 0.9:
        plain = json.dumps(text, ensure_ascii=pick.random() < 0.5)
        return plain.replace("/", pick.choice(["/", "\\/"]))
    escape = pick.choice(["\\u{:04x}", "\\u{:04X}"]).format
    forms = [escape(ord(each)) if each < "\uffff" and pick.random() < 0.4 else json.dumps(each)[1:-1] for each in text]
    return f'"{"".join(forms)}"'


def value(pick, depth):
    chance = pick.random()
    if depth and chance < 0.03:
        return f"[{', '.join(value(pick, depth - 1) for _ in range(pick.randint(0, 2)))}]"
    if depth and chance < 0.1:
        return mapping(pick, depth - 1)
    return spelled(pick, pick.choice(TEXTS)) if chance < 0.6 else pick.choice(OTHERS)


def mapping(pick, depth):
    colon = pick.choice([":", ": ", " \t: "])
    pairs = [
        spelled(pick, key) + colon + (mapping if key == "job" and depth and pick.random() < 0.8 else value)(pick, depth)
        for key in pick.sample(KEYS, pick.randint(0, 2))
    ]
    return "{" + ", ".join(pairs) + "}"


def line(pick):
    if pick.random() < 0.05:
        return pick.choice(["done", "[INFO] done", '{"msg": "done"', "[1]", "[]", "500", ""])
    return pick.choice(["", "", "", " ", "\ufeff"]) + mapping(pick, 2)


def condition(pick, depth):
    if depth and pick.random() < 0.5:
        form = pick.choice(["not ({})", "({}) and ({})", "({}) or ({})"])
        return form.format(condition(pick, depth - 1), condition(pick, depth - 1))
    choices = {"F": FIELDS if pick.random() < 0.85 else RARE_FIELDS, "L": LITERALS}
    source = "".join(pick.choice(choices.get(each, [each])) for each in pick.choice(TESTS))
    try:
        Condition.parse(source, "log", ["lines"])
    except Refusal:
        return condition(pick, depth)
    return source


def kept_by(patterns, texts):
    block = "".join(f"{text}\n" for text in texts).encode()
    return numbered(block, 1) if patterns is None else LineFilter(patterns).matching_lines(block, 1)


def matters(parsed, text):
    try:
        return parsed.holds(Scope(text, reachable=True, kind="log", facts={"lines": 500}), {}, 0)
    except Ambiguous:
        return True


@pytest.mark.parametrize("seed", range(3))
def test_no_line_is_skipped_that_makes_a_condition_true_or_ambiguous(seed):
    pick = random.Random(seed)
    texts = [line(pick) for _ in range(400)]
    for _ in range(100):
        parsed = Condition.parse(condition(pick, 2), "log", ["lines"])
        if (patterns := parsed.line_patterns(json=True)) is not None:
            kept = {text for _, text in kept_by(patterns, texts)}
            assert [text for text in texts if text not in kept and matters(parsed, text)] == [], parsed.source


def outcome(keys, numbered_lines):
    story = Story(**keys)
    story.poll(Reading(lines=numbered_lines, facts={"exists": True}))
    watch, memory = story.watch, story.watch.memory
    return story.ending, watch.detail, watch.last, watch.explanation.warnings, memory.stage, memory.captured


@pytest.mark.parametrize("seed", range(2))
def test_skipping_lines_gives_the_verdict_and_the_warnings_of_judging_each(seed):
    pick = random.Random(seed)
    for _ in range(80):
        stages = [{"until": condition(pick, 1), "count": pick.choice([1, 1, 2])} for _ in range(pick.randint(1, 2))]
        extras = {"fail_when": condition(pick, 1), "capture": {"word": '"(d.ne)"'}, "parse": "yaml"}
        keys = {"log": "app.log", "stages": stages} | {key: extras[key] for key in extras if pick.random() < 0.25}
        if "captured" in str(keys):
            keys["capture"] = extras["capture"]
        every = list(enumerate((line(pick) for _ in range(40)), 1))
        kept = kept_by(Story(**keys).definition.patterns, [text for _, text in every])
        assert outcome(keys, sorted({*kept, every[-1]})) == outcome(keys, every), keys


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('msg == "finished"', r'{"msg": "\u0066inished"}'),
        ('msg == "finished"', r'{"\u006Dsg": "finished"}'),
        ('msg == "finished"', '{"msg": ["ambiguous"]}'),
        ('msg == "finished"', '["ambiguous"]'),
        ('job.msg == "finished"', '{"job": ["ambiguous"]}'),
        ('path == "/a"', r'{"path": "\/a"}'),
        ("status == 500", '{"status": 5e2}'),
        ("status == 500", '{"status": " +0500"}'),
        ("status == 500", r'{"status": "5\u00300"}'),
        ('status == "500"', '{"status": 0.5e3}'),
        ("ok == true", '{"ok": "TRUE"}'),
        ("ok == true", r'{"ok": "t\u0072ue"}'),
        ('ok == "True"', '{"ok": true}'),
        ('city == "é"', r'{"city": "e\u0301"}'),
        ('"é\u0301" == city', r'{"city": "e\u0301\u0301"}'),
    ],
)
def test_a_line_is_kept_however_it_spells_the_value(source, text):
    parsed = Condition.parse(source)
    assert matters(parsed, text)
    assert kept_by(parsed.line_patterns(json=True), ["{}", text]) == [(2, text)]


@pytest.mark.parametrize(
    "source",
    [
        'msg == "finished"',
        'level in ["error", "fatal"] or done',
        'ms > 5 and not msg != "finished"',
        "status == 500",
        "ok == true",
        'job.state == "done"',
        '"finish" in msg',
        "has(error)",
        'matches(text, "FATAL") and log.lines > 3',
    ],
)
def test_usual_conditions_skip_a_usual_line(source):
    usual = {"level": "info", "msg": 'served "é"', "ms": 12, "status": 200, "ok": False, "job": {"state": "running"}}
    assert kept_by(Story(log="a", until=source).definition.patterns, [json.dumps(usual)]) == []


@pytest.mark.parametrize("keys", [{"until": "not has(msg)"}, {"stable_for": 5}, {"parse": "yaml"}])
def test_no_line_is_skipped_where_any_could_matter(keys):
    assert Story(**{"log": "a", "until": 'msg == "finished"', **keys}).definition.patterns is None
