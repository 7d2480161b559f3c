import pytest

from tests.support import lab


@pytest.fixture(autouse=True)
def connectors(program, web):
    lab.install(program, web, pollable=["lab.search"])
    program.connector("torn", "id: [")


def test_the_list_has_parameters_traits_and_what_is_wrong(program):
    result = program.run("tools")
    assert result.code == 0
    assert "lab.status host= [depth=] [verbose=] [password=]\n    How a device is doing.\n" in result.out
    assert "lab.upgrade host= [password=]  (destructive, starts a watch)\n" in result.out
    assert 'lab.click\n    unsupported: it needs the protocol "browser"' in result.out
    assert "jenkins.get_build job_path= build_number=" in result.out
    assert "torn.yaml is not loaded: line 1" in result.err


def test_a_tool_is_shown_in_full_without_its_secret_default(program):
    shown = program.run("tools", "lab.status").out
    assert "  host      string, required  The device's name\n  depth     number, default 2\n" in shown
    assert "until: healthy" in shown
    assert "factory-set" not in shown + program.run("tools", "--json").out


def test_json_gives_one_tool_a_line(program):
    tools = {tool["name"]: tool for tool in program.records("tools", "lab")}
    assert [name for name, tool in tools.items() if tool["safe"]] == ["lab.status", "lab.search", "lab.direct"]
    assert tools["lab.upgrade"] == {
        "name": "lab.upgrade",
        "description": "",
        "protocol": "http",
        "parameters": {
            "host": {"type": "string", "required": True, "default": None, "description": ""},
            "password": {"type": "secret", "required": False, "default": None, "description": ""},
        },
        "watch": None,
        "safe": False,
        "destructive": True,
        "starts_watch": True,
        "unsupported": None,
    }


@pytest.mark.parametrize(
    ("name", "words"), [("labb", 'did you mean "lab"'), ("lab.stats", 'did you mean "lab.status"'), ("torn", "mended")]
)
def test_an_unknown_or_broken_name_is_refused(program, name, words):
    result = program.run("tools", name)
    assert (result.code, result.out) == (2, "")
    assert words in result.err
