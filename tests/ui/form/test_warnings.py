"""Warnings in the form: under the field that they are about, live, and once."""

import pytest

from tests.support.form import opened
from tests.support.waiting import soon
from watchtui._core.conditions import Scope
from watchtui._core.secrets.masking import Mask
from watchtui._home.config import Config
from watchtui._ui.form.completing import complete_name

WIDE = (200, 50)


async def test_a_page_that_is_no_build_is_refused_on_the_configured_server(web):
    async with opened(config=Config(connectors={"github": {"base_url": web.url("/api/v3")}})) as form:
        await form.type(web.url("/acme/shop/runs/12"), "\n")
        await form.shows("Not started: see Target", "not the link of one build")


@pytest.mark.parametrize("pattern", ["[banana]", "[ERROR]"])
async def test_a_word_in_brackets_is_pointed_out_under_its_field_before_enter(tmp_path, pattern):
    async with opened(WIDE) as form:
        await form.type(str(tmp_path / "build.log"))
        await form.fill("match", pattern)
        lines = (await form.shows("any one of those characters")).splitlines()
        match, warning, after = (
            next(n for n, line in enumerate(lines) if text in line) for text in (" Match ", "any one of", " From ")
        )
        assert match < warning < after


async def test_a_reply_that_is_not_ready_says_why_until_the_advice_is_taken(web):
    async with opened(WIDE) as form:
        await form.type(web.script("/health", {"status": "DOWN"}), "\t")
        await form.shows('false now: the reply\'s status is "DOWN"')
        await form.type("reachable")
        await soon(lambda: "true already" in form.screen() and "false now" not in form.screen())


async def test_plain_text_is_tried_on_a_log_and_counted(tmp_path):
    (tmp_path / "db.log").write_text("[OK] ready\nrestart\n[OK] ready\n")
    async with opened(WIDE) as form:
        await form.type(str(tmp_path / "db.log"), "\t")
        await form.fill("contains", "[OK]")
        await form.fill("fail_contains", "[ERROR]")
        await form.shows("true already on line 1", "not true in the 3 lines")
        await form.fill("count", "2")
        await form.shows("true already on line 3")


async def test_a_failure_pattern_is_tried_line_by_line_and_advised_as_one(web):
    async with opened(WIDE) as form:
        await form.type(web.script("/job", "started\nFAILED\ncost (est)\n"), "\t", "not reachable")
        await form.fill("fail_match", "^FAILED$")
        await form.shows("the watch would fail at once")
        form.inputs.fields["fail_match"].entry.text = "cost (est)"
        await form.shows("fail_contains")


async def test_the_encoding_changes_how_the_reply_is_read(tmp_path):
    (tmp_path / "note.txt").write_bytes("prêt".encode("cp1252"))
    async with opened(WIDE) as form:
        await form.type(str(tmp_path / "note.txt"), "\t")
        await form.fill("encoding", "cp1252\t")
        await form.shows("prêt")


@pytest.mark.parametrize(
    ("kind", "typed", "name"),
    [("http", "gon", "gone()"), ("file", "file.q", "quiet"), ("file", "file.f", "fresh"), ("tcp", "tcp.", "closed")],
)
def test_the_words_for_a_removal_a_quiet_file_and_a_closed_port_complete(kind, typed, name):
    assert complete_name(typed, Scope(None, reachable=None, kind=kind), Mask())[0] == [name]
