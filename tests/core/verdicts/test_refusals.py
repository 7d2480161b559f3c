"""A new definition that can't mean what it says is refused, and its near neighbours are not."""

import pytest

from watchtui._core.definitions.each_values import each_values
from watchtui._core.definitions.parse import define
from watchtui._core.definitions.refusals import refuse_new
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields

QUERY = {"url": "postgres://me@db/shop", "query": "select 1"}


def refusal(**keys):
    keys = {"timeout": 60, **({} if keys.keys() & KINDS.keys() else {"file": "out"}), **keys}
    definition = define(keys)  # a stored one must still load
    try:
        refuse_new(definition, Fields(keys))
    except Refusal as refused:
        return str(refused)
    return None


WORDS = ["[ERROR]", "[OK]", "[ ok ]", "^[Fatal] x", "[BUILD FAILED]", "a|[WARN]", "[main]", "x [sshd]", "^[host] up"]


@pytest.mark.parametrize("pattern", [*WORDS, "[db] ready", "[sql]", "[web01] up", "[ОШИБКА]", "[错误]", "up [dev]"])
def test_a_word_in_brackets_is_refused_wherever_a_regex_stands(pattern):
    assert "give contains" in refusal(match=pattern)
    assert "give fail_contains" in refusal(match="x", fail_match=pattern)
    assert refusal(until=f'matches(level, "{pattern}")') and refusal(stages=[{"match": pattern}])
    assert refusal(match="x", capture={"a": pattern})


CLASSES = ["[0-9]", "[Ee]rror", "[KMGT]B", r"\[ERROR\]", "[Oo][Kk]", "[abc]", "[aeiou]", "[a-z]+", r"\d[smhd]", "[yn]"]


@pytest.mark.parametrize(
    "pattern", [*CLASSES, r"^[EWF]\d", "[main]{1}", "[01]", "pr[êe]t", "(re|)start", "^(ok|)$", r"a\|", ".*"]
)
def test_a_regex_that_means_what_it_says_is_accepted(pattern):
    assert refusal(match=pattern) is None


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"match": "Started|"}, "remove a |"),
        ({"match": "x", "fail_match": "ERROR||FATAL"}, "remove a |"),
        ({"until": 'matches(state, "(?i)(|ok)")'}, "remove a |"),
        ({"postgres": QUERY, "until": "has(rows)"}, "len(rows) > 0"),
        ({"dns": "a.test", "until": "not has(answers)"}, "len(answers) > 0"),
        ({"exec": "make", "until": "command.exit_code == 0"}, "exec.exit_code"),
        ({"exec": "make", "fail_when": "http.status == 500"}, "poll.http.status"),
        ({"log": "a.log", "until": "file.quiet > 5"}, "poll.file.quiet"),
        ({"until": "version >= 2.11"}, 'version("2.11")'),
        ({"until": "1.5 < app.kubeletVersion"}, "version(app.kubeletVersion)"),
        ({"until": 'poll["api_version"] > 2.0'}, "spelled("),
        ({"stable_for": "2m"}, "longer timeout"),
        ({"stages": [{"match": "a", "stable_for": 40}, {"match": "b", "stable_for": 40}]}, "longer timeout"),
        ({"kill": True}, "leave it out"),
        ({"tcp": "a:80", "until": "tcp.closed"}, "gone()"),
        ({"tcp": "a:22", "match": "SSH", "poll_timeout": 1}, "longer poll_timeout"),
        ({"command": "ps aux | grep job"}, "grep -v grep"),
        ({"command": "ps -ef|grep -q 'my job'"}, "grep -v grep"),
        ({"command": "test $(ps -eo pid,args | grep -c job) = 0"}, "grep -v grep"),
        ({"command": "ssh web 'sudo ps ax | grep job | grep -v other'"}, "grep -v grep"),
        ({"command": "ps aux | awk '/job/ {print $2}'"}, "grep -v grep"),
    ],
    ids=str,
)
def test_a_definition_that_cannot_mean_what_it_says_is_refused_with_a_remedy(keys, advice):
    assert advice in refusal(**keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"postgres": QUERY, "until": "has(rows[0])"},
        {"until": "has(rows)"},
        {"log": "a.log", "until": "http.status == 500 or file.name == 'a'"},
        {"exec": "make", "until": "poll.command.exit_code == 0"},
        {"until": "conversion > 0.5 and server > 1.5 and version >= 3 and version == 2.1 and spelled(version) > 2.5"},
        {"until": "versions.share > 0.5"},
        {"stable_for": 30},
        {"exec": "make", "kill": True},
        {"kill": False},
        {"tcp": "db:5432"},
        {"tcp": "a:80", "until": "reachable and tcp.closed"},
        {"command": "pgrep -f job"},
        {"command": "docker ps -a | grep job"},
        {"command": "ps aux | grep [j]ob"},
        {"command": "ps aux | grep job | grep -v grep"},
        {"command": "ps -e | grep job"},
        {"command": "ps -eo comm | grep job"},
        {"command": "ps -fp 4242 | grep job"},
    ],
    ids=str,
)
def test_its_sound_neighbour_is_accepted(keys):
    assert refusal(**keys) is None


@pytest.mark.parametrize("line", ["web1,10.0.0.1", "web1;prod", '"web 1", prod'])
def test_a_line_of_csv_is_no_value_for_each(line):
    with pytest.raises(Refusal, match="line 2 of hosts has several columns"):
        each_values("@hosts", 10, lambda path: f"web0\n{line}\n")
    assert len(each_values([line], 10, lambda path: "")) == 1


def test_a_comma_in_a_query_or_a_comment_is_no_column():
    assert each_values("@urls", 10, lambda path: "http://a/?ids=1,2\nweb # old, slow\n") == ["http://a/?ids=1,2", "web"]
