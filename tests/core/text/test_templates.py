import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import promises
from watchtui._core.text.templates import lookup_in, render, render_argv, render_shell
from watchtui._core.text.values import parse_json

POLL = parse_json(
    '{"items": [{"n": 1.10}, true], "none": null, "@odata.id": "/1", "sly": "{label}", "é-x": {"a": "b"}}'
)
LOOKUP = lookup_in({"poll": POLL, "label": "deploy"})
HOSTILE = "a  b'; touch ran; ' \"$(touch ran)\" `touch ran` \\' *\nEOF\ntouch ran #"


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{label}: {poll.items.0.n}", "deploy: 1.10"),
        ("{poll.items.-1} {poll.none} {poll.é-x}", 'true null {"a": "b"}'),
        ("{poll.@odata.id}", "/1"),
        ('{"name": "{label}"}', '{"name": "deploy"}'),
        ("{poll.sly}", "{label}"),
    ],
)
def test_values_are_filled_in_once_and_spelled_as_json(template, text):
    assert render(template, LOOKUP) == text


@pytest.mark.parametrize(
    "template", ["{lable}", "{poll.items.2}", "{label.upper}", "{poll.items.n}", "{ label }", "{}"]
)
def test_an_unknown_token_stays_as_typed(template):
    assert render(template, LOOKUP) == template


def test_filling_stops_once_there_is_enough():
    assert render("{label} " * 1000, LOOKUP, enough=10).split() == ["deploy"] * 2


def test_a_value_is_one_element_of_an_argv():
    assert render_argv(["grep", "-c", "{v}", "-e{v}"], {"v": HOSTILE}.get) == ["grep", "-c", HOSTILE, "-e" + HOSTILE]


def output_of(argv, value, folder):
    done = subprocess.run(render_argv(argv, {"v": value}.get), cwd=folder, capture_output=True, text=True, check=False)
    assert not (folder / "ran").exists()
    return done.stdout


@pytest.mark.parametrize("value", [HOSTILE, "", "plain"])
@pytest.mark.parametrize(
    "script",
    [
        "printf '<%s>' {v}",
        "printf '<%s>' '{v}'",
        "printf '<%s>' \"{v}\"",
        "printf '<%s>' \"$(printf %s '{v}')\"",
        "printf '<%s>' \"`printf %s {v}`\"",
        "# don't mind {v}\nprintf '<%s>' {v}",
        "v='<%s>'; printf ${v} {v}",
    ],
)
def test_a_value_is_one_word_of_a_script(script, value, tmp_path):
    assert output_of(["sh", "-c", script], value, tmp_path) == f"<{value}>"


@pytest.mark.parametrize("script", ["cat <<EOF\n{v}\nEOF", "cat <<EOF\nit's\nEOF\necho {v}", "echo \\{v}"])
def test_a_value_is_never_run_even_where_quotes_do_not_hold(script, tmp_path):
    assert output_of(["sh", "-c", script], HOSTILE, tmp_path)


@pytest.mark.parametrize(
    "start", [["/bin/sh", "-ec"], ["env", "sh", "-c", "-e"], ["bash", "-o", "pipefail", "-c", "--"]]
)
def test_the_script_is_found_among_the_options(start, tmp_path):
    assert output_of([*start, "printf %s {v}"], HOSTILE, tmp_path) == HOSTILE


@given(st.text(), st.sampled_from(["{v}", "'{v}'", '"{v}"']))
def test_a_quoted_value_reads_back(value, place):
    assert shlex.split(render_shell(f"say {place} now", {"v": value}.get)) == ["say", value, "now"]


@given(st.lists(st.sampled_from([*"{}.'\" \\$()`#\n", "{poll.f}", "{poll.d.2}", "poll", "{x}"])).map("".join))
def test_any_template_is_filled_in(template):
    promises.templates(template)
