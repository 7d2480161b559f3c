"""A new kind of target is a record, a reader and one entry in `KINDS`.

The option tables are built from `KINDS` on import, so each test adds the entry in a process of its own.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.program import PATIENCE, Result
from watchtui._core.kinds import KINDS

REGISTER = """
from tests.support.toy_kind import KIND
from watchtui._core.kinds import KINDS
KINDS[KIND.name] = KIND
"""
TEN_MORE = """
KINDS |= {f"kind{n}": KIND._replace(name=f"kind{n}", noun=f"a thing of kind {n}") for n in range(10)}
"""


@pytest.fixture
def python(program):
    """Run code that knows the toy kind, in a folder whose `inbox` has two .pdf files and one .txt."""
    (program.folder / "inbox").mkdir()
    for name in ("a.pdf", "b.pdf", "c.txt"):
        (program.folder / "inbox" / name).touch()

    def run(code, *args):
        done = subprocess.run(
            [sys.executable, "-c", REGISTER + code, *map(str, args)],
            env=program.env | {"PYTHONPATH": str(Path(__file__).parents[1])},
            cwd=program.folder,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture
def watchtui(python):
    return lambda *args: python("import runpy; runpy.run_module('watchtui', run_name='__main__')", *args)


@pytest.fixture
def in_form(python):
    """Run steps on the open `form`, and return its last screen."""

    def run(steps, setup=""):
        result = python(
            f"{setup}\nimport asyncio\nfrom tests.support.form import opened\n"
            "async def main():\n  async with opened() as form:\n"
            f"{textwrap.indent(textwrap.dedent(steps), '    ')}\n    print(form.screen())\n"
            "asyncio.run(main())"
        )
        assert result.code == 0, result
        return result.out

    return run


def test_a_file_can_use_its_short_form_and_default_condition(watchtui, program):
    record = watchtui("wait", "--json", "-f", program.definition({"tray": "inbox", "max_polls": 1})).record
    assert (record["state"], record["name"]) == ("done", "tray inbox")


def test_a_file_can_use_its_long_form_and_facts(watchtui, program):
    keys = {"tray": {"folder": "inbox", "suffix": ".txt"}, "until": "tray.entries == 1", "max_polls": 1}
    assert watchtui("wait", "--json", "-f", program.definition(keys)).record["state"] == "done"


@pytest.mark.parametrize(("suffix", "state"), [(".pdf", "done"), (".txt", "timed_out")])
def test_it_and_its_keys_are_flags(watchtui, suffix, state):
    flags = ("--tray", "inbox", "--suffix", suffix, "--until", "tray.entries == 2", "--max-polls", 1)
    assert watchtui("wait", "--json", *flags).record["state"] == state


def test_the_help_lists_it(watchtui):
    assert "Watch a tray of files." in watchtui("wait", "--help-all").out


def test_the_form_lists_guesses_previews_completes_and_starts_it(in_form):
    in_form(r"""
        await form.shows(", tray")
        await form.type("tray:inbox")
        await form.shows("Suffix", "any ending", "tray.entries > 0", "7s")
        await form.fill("suffix", ".pdf")
        await form.shows("Count only names that end in this.")
        await form.fill("until", "tray.en")
        await form.shows("→ entries")
        await form.type("tries > 2")
        await form.shows("false now: tray.entries is 2")
        await form.press("enter")
        keys = (await form.started()).keys
        assert keys == {"tray": {"folder": "inbox", "suffix": ".pdf"}, "until": "tray.entries > 2", "timeout": "30m"}
    """)


def test_the_form_heeds_its_side_effect(in_form):
    in_form(r"""
        await form.type("tray:alarmed", "\t")
        await form.shows("Opening this tray rings a bell, so it is not tried unasked.")
        await form.press("enter")
        await form.shows("Opening this tray rings a bell. Enter agrees")
        assert await form.watches() == []
        await form.press("enter")
        assert (await form.started()).keys["tray"] == "alarmed"
    """)


def test_the_empty_form_names_every_one_of_many_kinds_at_80_by_24(in_form):
    screen = in_form('await form.shows(*KINDS, "https://app.example.com/health", "other kinds")', TEN_MORE)
    assert "kind9" in screen
    assert "…" not in screen.partition("A target can be")[2]


@pytest.mark.parametrize(("setup", "added"), [("", 1), (TEN_MORE, 11)], ids=["1", "11"])
def test_the_welcome_screen_counts_new_kinds_and_still_fits(python, setup, added):
    out = python(
        setup
        + textwrap.dedent("""
            from watchtui._ui.board import Board
            from watchtui._ui.keymap import Keymap
            from watchtui._ui.main.welcome import welcome
            print(*(line.plain for line in welcome(Board(), Keymap({}), 64, 9)), sep="\\n")
        """)
    ).out
    named, others = re.search(r"to watch (.*) or (\d+) other kinds\.", " ".join(out.split())).groups()
    assert len(named.split(", ")) + int(others) == len(KINDS) + added
    assert "watchtui demo" in out
    assert max(map(len, out.splitlines())) <= 64
