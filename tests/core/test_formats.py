"""The formats of `parse`: their values, their limits, and what a watch makes of them."""

from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from watchtui._core.definitions.parse import define
from watchtui._core.reading import Reading
from watchtui._core.reports.record import record
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.formats import likely_format, parse_as
from watchtui._core.text.values import dump_json
from watchtui._core.verdicts.lifecycle import Poll, begin, step

SAMPLES = [
    ("jsonl", '{"n": 1}\n\n{"n": 1.10}\n', '[{"n": 1}, {"n": 1.10}]'),
    (
        "yaml",
        "a: &a\n  v: 1.10\nb:\n  <<: *a\n  on: no\n  id: 007\n",
        '{"a": {"v": "1.10"}, "b": {"v": "1.10", "on": "no", "id": "007"}}',
    ),
    ("yaml", "---\na: true\n---\na: !Ref x\n", '[{"a": true}, {"a": "x"}]'),
    (
        "xml",
        '<?xml version="1.0" encoding="latin1"?>\n<a n="1"><b>é</b><b/></a>',
        '{"a": {"@n": "1", "b": ["é", null]}}',
    ),
    ("keyvalue", '# c\na=1\nexport b = "x=y"\nurl: http://h\na:2\n', '{"a": "2", "b": "x=y", "url": "http://h"}'),
    ("keyvalue", "a=0  # checked\nb=build #5\n", '{"a": "0", "b": "build #5"}'),
    ("metrics", '# TYPE n counter\nn{q="a"} 2e1 17\n', '{"n": [{"labels": {"q": "a"}, "value": 20}]}'),
]
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def polled(texts, secrets=(), **keys):
    definition, mask = define({"timeout": "1h", **keys}), Mask(secrets)
    watch = begin(definition, 0, mask)
    for now, text in enumerate(texts):
        watch = step(definition, watch, Poll(reading=Reading(text=text), started=now), now, mask)
    return watch


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "text", "expected"), SAMPLES)
def test_a_format_gives_the_values_that_json_would(name, text, expected, line_end):
    assert dump_json(parse_as(name, text.replace("\n", line_end))) == expected


@pytest.mark.parametrize(("name", "text"), [sample[:2] for sample in SAMPLES if "&a" not in sample[1]])
def test_the_likely_format_is_named(name, text):
    assert likely_format(text) == name
    assert f"parse: {name}" in polled([text], command="x", until="state == 1").explanation.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("jsonl", '{"a": 1}\n{"a"', "line 2"),
        ("yaml", "Service unavailable", "neither"),
        ("yaml", ALIASES, "aliases expand"),
        ("yaml", "&a [*a]", "no anchor"),
        ("yaml", "[" * 300 + "]" * 300, "200 levels"),
        ("xml", "<a>" * 5000, "200 levels"),
        ("xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "entities"),
        ("xml", "<a><b>", "line 1"),
        ("keyvalue", "a=1\nBad gateway", "line 2"),
        ("metrics", "up 1\n<html>", "line 2"),
    ],
    ids=lambda value: value[:20],
)
def test_a_reading_that_does_not_parse_has_no_fields_and_says_why(name, text, cause):
    watch = polled([text], command="x", parse=name, until="len(poll) >= 0 or not has(error)")
    assert watch.active
    assert cause in watch.explanation.warnings[0]


def test_a_file_has_fields_once_it_is_the_same_on_two_polls():
    keys = {"file": "f", "parse": "keyvalue", "until": "not has(error)", "message": "{poll.a}"}
    assert polled(["a=1", "a=1\nerror=x", "a=2"], **keys).active
    assert polled(["a=1", "a=2", "a=2"], **keys).message == "2"


def test_a_check_shows_the_fields_of_a_file_on_its_only_poll():
    definition = define({"file": "f", "parse": "yaml", "until": "a == 1", "timeout": 9})
    unbounded = replace(begin(definition, 0, Mask()), deadline=None)
    assert step(definition, unbounded, Poll(0, Reading(text="a: 1")), 0, Mask()).verdict == "predicate-holds"


def test_a_file_that_keeps_changing_does_not_oscillate():
    texts = [f"state=running\nat={n // 2}" for n in range(30)]
    assert polled(texts, file="f", parse="keyvalue", until='state == "done"').active


@pytest.mark.parametrize(
    ("name", "text", "last"),
    [
        ("yaml", "key: user:pa&ss", {"key": "***"}),
        ("xml", "<key>user:pa&amp;ss</key>", {"key": "***"}),
        ("keyvalue", "key=user:pa&ss", {"key": "***"}),
    ],
)
def test_the_record_has_the_fields_without_their_secrets(name, text, last):
    assert record(polled([text], ["user:pa&ss"], command="x", parse=name))["last"] == last


def test_a_secret_that_parsing_would_split_is_not_recorded():
    assert "pa&ss" not in polled(["a=1\nuser:pa&ss"], ["user:pa&ss"], command="x", parse="keyvalue").last


@pytest.mark.parametrize("labels", ["", "{}", '{a="1",}', '{a="x # y",b2=" },c=é"}', r'{a="q\"\n"}', '{a="1", _b=""}'])
@pytest.mark.parametrize("value", ["0", "-007", "0.10", "1.5e+09", "2E3", "12345678901234567890 1700000000", "+Inf"])
def test_a_line_of_metrics_is_read_as_prometheus_s_own_client_reads_it(labels, value):
    line = f"job:done_total{labels} {value}"
    [[expected]] = (family.samples for family in text_string_to_metric_families(line))
    [sample] = parse_as("metrics", line)["job:done_total"]
    assert (sample["labels"], type(expected.value)(sample["value"])) == (expected.labels, expected.value)


@pytest.mark.parametrize("line", ['up{a="1",a="2"} 1', 'up{a="1"b="2"} 1', 'up{a="1"}', "up 1e"])
def test_a_broken_line_of_metrics_is_no_sample(line):
    with pytest.raises(ValueError, match="line 1 is not a sample"):
        parse_as("metrics", line)


@pytest.mark.parametrize(
    ("value", "until", "holds"),
    [
        ("1.1", 'v == "1.10"', False),
        ("1.10", 'v == "1.1"', False),
        ("1.10", 'v == "1.10" and spelled(v) == "1.10"', True),
        ("0.50", "v == 0.5 and v < 1", True),
        ("0.0", "v", False),
    ],
)
def test_a_decimal_in_yaml_is_compared_with_text_by_its_spelling(value, until, holds):
    assert polled([f"v: {value}"], command="status", parse="yaml", until=until).active is not holds


def test_a_log_that_is_parsed_as_a_list_says_to_leave_that_out():
    definition, mask = define({"timeout": "1h", "log": "a.log", "parse": "jsonl", "until": "ok"}), Mask()
    watch = step(definition, begin(definition, 0, mask), Poll(0, Reading(lines=[(1, '{"ok": true}')])), 0, mask)
    assert "leave out parse: jsonl" in watch.detail
