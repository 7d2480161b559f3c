"""Real builds, through a plain http target and through the preset."""

import pytest

from tests.support.outcomes import DONE, FAILED, UNREADABLE, ending, still_waiting, verdict_of


@pytest.fixture(autouse=True)
def configured(program, buildbot):
    program.config(connectors={"buildbot": {"base_url": buildbot.url}}, default_timeout="2m")


def plain(buildbot, builder, number):
    return {
        "http": buildbot.build_url(builder, number),
        "until": "builds[0].complete and builds[0].results == 0",
        "fail_when": "builds[0].complete and builds[0].results != 0",
    }


def preset(buildbot, builder, number):
    return {"tool": "buildbot.build", "args": {"builder": builder, "number": number}}


@pytest.mark.parametrize("definition", [plain, preset])
@pytest.mark.parametrize(("builder", "expected", "results"), [("passes", DONE, 0), ("fails", FAILED, 2)])
def test_a_build_is_waited_for_and_ends_as_it_did(program, buildbot, definition, builder, expected, results):
    with buildbot.holding():
        number = buildbot.force(builder)
        watch = program.add(**definition(buildbot, builder, number), every=0.2)
        still_waiting(program, watch)

    assert verdict_of(program, watch) == expected
    build = program.show(watch)["last"]["builds"][0]
    assert (build["number"], build["results"]) == (number, results)


def test_a_build_that_does_not_exist_is_never_taken_for_another(program, buildbot):
    buildbot.force("passes")
    result = program.wait(**preset(buildbot, "passes", 9999), every=0.1, max_polls=3)
    assert ending(result) == UNREADABLE
    assert "404" in result.record["error"]
