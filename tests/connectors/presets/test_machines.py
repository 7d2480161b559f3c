"""systemd, Docker and Slurm."""

import pytest

from tests.support.bench import Exit, outcome
from watchtui._core.errors import Refusal


def unit(active, sub="dead", **more):
    usual = {
        "Result": "success",
        "Type": "simple",
        "Job": "",
        "InvocationID": "",
        "NRestarts": 0,
        "LoadState": "loaded",
    }
    return "".join(
        f"{key}={value}\n" for key, value in {**usual, "SubState": sub, "ActiveState": active, **more}.items()
    )


def oneshot(active, sub="dead", **more):
    return unit(active, sub, Type="oneshot", **more)


CRASH_LOOP = [each for n in (1, 2, 3, 4) for each in (unit("activating", "auto-restart"), unit("active", NRestarts=n))]


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([unit("activating", "start"), unit("active", "running")], "done"),
        ([unit("active", "running", LoadState="not-found")], "done"),
        ([unit("active", "running", NRestarts=2)], "done"),
        ([unit("active", "running", Job=81)], "active"),
        ([unit("failed", "failed", Result="exit-code")], "fail-condition"),
        ([unit("failed", "failed", Result="exit-code", Job=81), unit("active", "running")], "done"),
        ([unit("deactivating"), unit("inactive")], "active"),
        (CRASH_LOOP, "active"),
        ([oneshot("inactive")], "active"),
        ([oneshot("inactive", InvocationID="a1"), oneshot("inactive")], "active"),
        ([oneshot("inactive", Job=81), oneshot("inactive", ConditionResult="no")], "active"),
        ([oneshot("activating", "start", Job=81), oneshot("inactive", InvocationID="a1")], "done"),
        ([oneshot("inactive"), oneshot("activating", "start", Job=81), oneshot("inactive", InvocationID="a1")], "done"),
        ([oneshot("inactive", InvocationID="a1"), oneshot("inactive", InvocationID="b2")], "done"),
        ([oneshot("activating", "start"), oneshot("active", "exited")], "done"),
        (
            [oneshot("activating", "condition"), oneshot("inactive", Result="exec-condition", InvocationID="a1")],
            "fail-condition",
        ),
        ([oneshot("activating", "start"), unit("inactive", LoadState="not-found", Type="")], "active"),
        ([oneshot("activating", "start"), oneshot("inactive", ExecMainStatus=0, InvocationID="a1")], "done"),
        ([oneshot("activating", "start"), oneshot("inactive", ExecMainStatus=15, InvocationID="a1")], "active"),
        ([unit("inactive", LoadState="masked")], "unreadable"),
    ],
)
async def test_a_unit_holds_when_it_is_up_or_was_seen_to_finish(bench, replies, expected):
    bench.fake("systemctl", *replies)
    assert outcome(await bench.watch("systemd.unit", name="app")) == expected


async def test_a_unit_that_does_not_exist_is_never_read(bench):
    bench.fake("systemctl", unit("inactive", LoadState="not-found"))
    watch = await bench.run({"tool": "systemd.unit", "args": {"name": "typo", "scope": "user"}, "max_polls": 2})
    assert (outcome(watch), watch.error) == ("unreadable", "there is no unit typo")
    assert bench.argv("systemctl")[:3] == ["--user", "show", "typo"]


def container(status, health=None):
    return {"Status": status, "Running": True, "ExitCode": 0} | ({"Health": {"Status": health}} if health else {})


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([container("created"), container("running", "starting"), container("running", "healthy")], "done"),
        ([container("running", "unhealthy")], "fail-condition"),
        ([container("running", "unhealthy"), container("running", "healthy")], "done"),
        ([container("running", health) for health in ("unhealthy", "starting", "unhealthy")], "active"),
        ([container("exited", "healthy")], "fail-condition"),
        ([container("dead")], "fail-condition"),
        ([container("paused", "unhealthy")], "active"),
        ([container("restarting", "healthy")], "active"),
        ([container("running")], "active"),
        ([container("running"), container("exited")], "done"),
        ([container("exited", "none")], "done"),
        ([container("exited") | {"ExitCode": 3}], "fail-condition"),
        ([{"Status": "exited"}], "fail-condition"),
        ([{"Status": "running", "Health": {"Status": ""}}], "active"),
        ([{"Status": "created", "Health": {"Status": ""}}, container("running", "healthy")], "done"),
        ([{"Status": "running", "Healthcheck": {"Status": ""}}], "active"),
        ([{"Status": "running", "Healthcheck": {"Status": each}} for each in ("starting", "healthy")], "done"),
        ([{"Status": "running", "Healthcheck": {"Status": "unhealthy"}}], "fail-condition"),
        ([container("stopped", "unhealthy")], "fail-condition"),
        ([container("stopped")], "done"),
        ([container("stopped"), container("running", "healthy")], "done"),
        ([Exit("Error: No such container: db"), container("running", "healthy")], "done"),
        ([Exit("permission denied while trying to connect to the Docker daemon")], "unreadable"),
    ],
)
async def test_a_container_holds_when_it_runs_and_is_healthy(bench, replies, expected):
    bench.fake("docker", *replies)
    assert outcome(await bench.watch("docker.health", 3, name="db")) == expected
    assert bench.argv("docker") == ["inspect", "--type", "container", "--format", "{{json .State}}", "db"]


async def test_a_container_says_when_it_is_paused_or_has_no_check(bench):
    bench.fake("docker", container("paused", "unhealthy"))
    assert "waiting for a person" in (await bench.watch("docker.health", 1, name="db")).progress
    bench.fake("docker", container("running"))
    assert "it has no health check" in (await bench.watch("docker.health", 1, name="db")).progress


def rows(*states, codes="0:0|0:0"):
    return "".join(f"41_{task}|{state}|{codes}\n" for task, state in enumerate(states))


FAILURES = (
    "FAILED",
    "CANCELLED by 1234",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "BOOT_FAIL",
    "DEADLINE",
    "PREEMPTED",
)


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        (["", rows("PENDING"), rows("COMPLETED")], "done"),
        ([rows(*["COMPLETED"] * 2000)], "done"),
        *[([rows(state)], "fail-condition") for state in FAILURES],
        *[([rows(state)], "active") for state in ("RUNNING", "SUSPENDED", "REQUEUED", "COMPLETING", "REVOKED", "NEW")],
        ([rows("COMPLETED", codes="0:0|1:0")], "fail-condition"),
        ([rows("COMPLETED", codes="0:0|0:9")], "fail-condition"),
        ([rows("COMPLETED", "RUNNING")], "active"),
        ([rows("FAILED", "PENDING")], "active"),
        ([rows("COMPLETED", "TIMEOUT")], "fail-condition"),
        *[([rows(state), rows("REQUEUED"), rows("COMPLETED")], "done") for state in ("PREEMPTED", "NODE_FAIL")],
        ([rows("RESIZING") + rows("COMPLETED")], "done"),
        ([rows("RESIZING") + rows("FAILED")], "fail-condition"),
        ([rows("RESIZING") + rows("RUNNING")], "active"),
        ([rows("RESIZING", "RESIZING") + rows("COMPLETED")], "active"),
        ([rows("RESIZING", "COMPLETED") + rows("COMPLETED")], "done"),
        ([rows("NODE_FAIL") + rows("COMPLETED")], "done"),
        ([""], "active"),
        ([Exit("Slurm accounting storage is disabled")], "unreadable"),
    ],
)
async def test_a_job_ends_when_every_row_has_and_holds_if_all_went_well(bench, replies, expected):
    bench.fake("sacct", *replies)
    assert outcome(await bench.watch("slurm.job", 3, id=41)) == expected
    assert {"-X", "-n", "-P"} <= set(bench.argv("sacct"))


async def test_a_job_says_when_it_is_held_or_hides_a_failed_step(bench):
    bench.fake("sacct", rows("REQUEUE_HOLD"))
    assert "waiting for a person" in (await bench.watch("slurm.job", 1, id=41)).progress
    bench.fake("sacct", rows("COMPLETED", codes="0:0|2:0"))
    assert "steps failed" in (await bench.watch("slurm.job", 1, id=41)).message


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("systemd.unit", {"name": "--all"}),
        ("systemd.unit", {"name": "app*"}),
        ("systemd.unit", {"name": "app", "scope": "all"}),
        ("docker.health", {"name": "--size"}),
        ("slurm.job", {"id": "--allusers"}),
    ],
)
async def test_no_argument_can_be_taken_for_an_option_or_a_pattern(bench, tool, args):
    with pytest.raises(Refusal, match="must match"):
        await bench.watch(tool, **args)
