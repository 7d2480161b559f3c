"""Messages, from the outbox to a real receiver."""

from tests.support.outcomes import DONE, FAILED, verdict_of
from tests.support.waiting import eventually


def received(program, ntfy, topic):
    """The texts of all that was sent: the runner leaves only when its outbox is empty."""
    eventually(lambda: ntfy.messages(topic) and program.runner() is None, 60)
    return [message["message"] for message in ntfy.messages(topic)]


def test_a_verdict_arrives_once(program, web, ntfy):
    program.config(channels={"phone": ntfy.channel("done")})
    url = web.script("/version", {"version": "4.1"}, {"version": "4.2"})
    watch = program.add(
        http=url, until='version == "4.2"', every=0.1, timeout=60, message="Café is on {poll.version}", notify=["phone"]
    )

    assert verdict_of(program, watch) == DONE
    assert received(program, ntfy, "done") == ["Café is on 4.2"]


def test_a_failure_arrives_on_the_default_channel(program, web, ntfy):
    program.config(channels={"ops": ntfy.channel("failed")}, notify=["ops"])
    url = web.script("/build", {"result": "FAILURE"})
    watch = program.add(http=url, until='result == "SUCCESS"', fail_when='result == "FAILURE"', timeout=60)

    assert verdict_of(program, watch) == FAILED
    assert received(program, ntfy, "failed") == [program.show(watch)["message"]]
