"""From a log on disk to the verdict: scanning it in blocks must end a watch just as judging each line would."""

import asyncio
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.story import Story
from watchtui._core.reading import Reading
from watchtui._targets.log import lines as reading_lines
from watchtui._targets.readers import open_target
from watchtui._targets.target import Context

pytestmark = pytest.mark.usefixtures("scanner")

LOG = {"path": "app.log", "from": "start"}
TEXTS = ["", "noise", "more noise", "ready", "  ready ", "not ready", "READY", "ready\r", "ERROR", "ERROR, but ready"]
TEXTS += [
    "port 80",
    "port 8080",
    "step one",
    "step two",
    '{"level": "ERROR"}',
    "10%\rready\r99%",
    "\rstep one\rstep two",
]
PATTERNS = ["ready", "^ready$", "(?i)ready", "(?<!not )ready", r"\d{4}", "ERROR|FATAL", r"(?<=p )[a-z]+", "never"]

patterns = st.sampled_from(PATTERNS)
conditions = patterns.map('matches(text, "{}")'.format) | st.sampled_from(
    ['"ready" in text or "two" in text', 'level == "ERROR"', "captured.port == 8080", "log.lines >= 7"]
)
goals = st.one_of(
    st.fixed_dictionaries({"match": patterns}),
    st.fixed_dictionaries({"until": conditions}),
    st.fixed_dictionaries({"stages": st.lists(st.fixed_dictionaries({"until": conditions}), min_size=2, max_size=3)}),
)
definitions = st.builds(
    lambda goal, failure: {"log": LOG, "capture": {"port": r"port (\d+)"}, **goal, **failure},
    goals,
    st.fixed_dictionaries({}, optional={"fail_match": patterns}),
)


def outcome(story):
    watch = story.watch
    return story.ending, watch.detail, watch.last, watch.memory.stage, watch.memory.captured


def judged_unfiltered(keys, texts):
    entries = [(number, redraw) for number, text in enumerate(texts, 1) for redraw in text.strip("\r").split("\r")]
    return Story(**keys).poll(Reading(lines=entries, facts={"exists": True}))


async def scanned(keys, folder):
    story = Story(**keys)
    target = open_target(story.definition.target, Context(str(folder), {}, None, patterns=story.definition.patterns))
    while story.watch.active and not story.watch.polls:
        story.poll(await target.read())
    await target.close()
    return story


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(
    keys=definitions,
    texts=st.lists(st.sampled_from(TEXTS), min_size=1, max_size=30),
    block=st.sampled_from([1, 25, 1000]),
    part=st.sampled_from([1, 500]),
)
def test_scanning_in_blocks_gives_the_verdict_of_judging_line_by_line(tmp_path_factory, keys, texts, block, part):
    folder = tmp_path_factory.getbasetemp()
    (folder / "app.log").write_bytes("".join(f"{text}\n" for text in texts).replace("dy", "\x1b[1mdy").encode())
    # The last lines are always handed on, so a long tail would hide a line that the scan had dropped.
    sizes = {"_SIFTED_BLOCK_BYTES": block, "_BLOCK_BYTES": block, "_PART_LINES": part, "TAIL_LINES": 1}
    with mock.patch.multiple(reading_lines, **sizes):
        story = asyncio.run(scanned(keys, folder))
    assert outcome(story) == outcome(judged_unfiltered(keys, texts))
