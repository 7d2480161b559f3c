"""What is in view when the fields don't all fit."""

from contextlib import asynccontextmanager

from textual.content import Content
from textual.widgets import Input

from tests.support.form import opened
from tests.support.waiting import soon


@asynccontextmanager
async def refused_far_below_the_cursor():
    async with opened((40, 10)) as form:
        await form.type("report.pdf")
        await form.fill("on_fail", "{")
        await form.fill("until", "file.exi")
        await form.type("sts\n")
        assert "Until" not in await form.shows("not valid YAML")
        yield form


async def test_typing_brings_the_cursor_back_into_view():
    async with refused_far_below_the_cursor() as form:
        await form.type(" ")
        await form.shows("Until     file.exists")


async def test_moving_brings_the_cursor_back_into_view():
    async with refused_far_below_the_cursor() as form:
        await form.press("tab")
        await form.shows("Fail when")


async def test_late_news_of_an_edit_from_before_the_refusal_leaves_the_mistake_in_view():
    async with refused_far_below_the_cursor() as form:
        line = form.inputs.fields["until"].entry
        line.post_message(Input.Changed(line, line.value))
        await form.press("end", "end")
        assert "not valid YAML" in form.screen()


async def test_the_mistake_stays_in_view_when_a_note_above_it_grows():
    async with refused_far_below_the_cursor() as form:
        form.inputs.target.remark(Content("a\nb\nc\nd\ne\nf"))
        # The height of all the fields is no measure: the note on the half-typed condition may shrink meanwhile.
        await soon(lambda: form.inputs.target.outer_size.height > 6)
        await form.shows("not valid YAML")


async def test_the_cursor_stays_in_view_when_the_terminal_shrinks():
    async with opened((80, 50)) as form:
        await form.type("report.pdf")
        await form.fill("on_fail", "{run: x}")
        await form.pilot.resize_terminal(40, 10)
        await soon(lambda: len(form.lines()) == 10)
        await form.shows("{run: x}")


async def test_the_view_can_be_scrolled_away_from_the_cursor():
    async with refused_far_below_the_cursor() as form:
        await form.type(" ")
        await form.shows("Until     file.exists", "false now")
        form.inputs.scroll_end(animate=False)
        await soon(lambda: "Until" not in form.screen())
        await form.press("end", "end")
        assert "Until" not in form.screen()
