"""A tool's reading means no more than it says."""

import pytest

from tests.connectors.presets.test_machines import unit
from tests.support.bench import Exit, outcome
from tests.support.web import Reply

HTTP_TOOLS = [
    ("jenkins.get_build", {"job_path": "app", "build_number": 1}, "/job/app/1/api/json"),
    ("jenkins.queued_build", {"job_path": "app", "queue_id": 1}, "/queue/item/1/api/json"),
    ("github.run", {"repo": "a/b", "id": 1}, "/repos/a/b/actions/runs/1"),
    ("gitlab.pipeline", {"project": "5", "id": 1}, "/api/v4/projects/5/pipelines/1"),
    ("buildbot.build", {"builder": "b", "number": 1}, "/api/v2/builders/b/builds/1"),
    ("argocd.app", {"name": "shop", "revision": "any"}, "/api/v1/applications/shop"),
    ("prometheus.query", {"query": "up"}, "/api/v1/query"),
    ("redfish.task", {"id": "1"}, "/redfish/v1/TaskService/Tasks/1"),
    ("redfish.firmware", {"id": "BMC", "version": "1"}, "/redfish/v1/UpdateService/FirmwareInventory/BMC"),
]
PROGRAMS = {"kubernetes": "kubectl", "docker": "docker", "systemd": "systemctl", "slurm": "sacct"}
MEANINGLESS = ("", "{}", "null", "<html>Sign in</html>", '{"status": {')
LAB = """
id: lab
settings: {base_url: {type: string}}
tools:
  item:
    request: {url: "{settings.base_url}/items", pick: {from: items, where: id == 1}}
  page:
    request: {url: "{settings.base_url}/page"}
    unreadable: [{when: not reachable, as: missing}]
  proxied:
    request: {url: "{settings.base_url}/page"}
    unreadable: [{when: http.status == 404, as: down}]
  both:
    requests: [{url: "{settings.base_url}/items"}, {url: "{settings.base_url}/page", into: page}]
  say:
    command: [/bin/sh, -c, 'printf "termin\\351"']
"""


@pytest.fixture(autouse=True)
def configured(bench, web):
    bench.install(LAB)
    names = {"lab", *(tool.partition(".")[0] for tool, _, _ in HTTP_TOOLS)}
    bench.configure(connectors={name: {"base_url": web.base} for name in names})


def args_for(tool):
    return {"id": 41} if tool == "slurm.job" else {"name": "app"}


async def is_gone(bench, tool, **args):
    return outcome(await bench.run({"tool": tool, "args": args, "until": "gone()", "timeout": "1d"}, 1)) == "done"


@pytest.mark.parametrize(("tool", "args", "path"), HTTP_TOOLS)
async def test_an_empty_or_foreign_reply_is_no_verdict(bench, web, tool, args, path):
    web.script(path, *MEANINGLESS)
    assert (await bench.watch(tool, len(MEANINGLESS), **args)).active
    assert len(web.requests()) == len(MEANINGLESS)


@pytest.mark.parametrize(
    "tool", ["kubernetes.rollout", "kubernetes.job", "kubernetes.pod", "docker.health", "systemd.unit", "slurm.job"]
)
async def test_empty_or_foreign_output_is_no_verdict(bench, tool):
    bench.fake(PROGRAMS[tool.partition(".")[0]], *MEANINGLESS)
    assert (await bench.watch(tool, len(MEANINGLESS), **args_for(tool))).active


@pytest.mark.parametrize(
    ("tool", "reply", "gone"),
    [
        ("kubernetes.pod", Exit('Error from server (NotFound): pods "app" not found'), True),
        (
            "kubernetes.pod",
            Exit("Error from server (NotFound): the server could not find the requested resource"),
            False,
        ),
        ("kubernetes.pod", Exit("The connection to the server was refused"), False),
        ("docker.health", Exit("Error: No such container: app"), True),
        ("docker.health", Exit("Cannot connect to the Docker daemon: no such file or directory"), False),
        ("systemd.unit", unit("inactive", LoadState="not-found"), True),
        ("systemd.unit", unit("inactive"), False),
        ("systemd.unit", Exit("Failed to connect to bus: No such file or directory"), False),
        ("slurm.job", "", True),
        ("slurm.job", Exit("sacct: error: Problem talking to the database", 0), False),
    ],
)
async def test_a_thing_is_gone_only_when_its_service_says_so(bench, tool, reply, gone):
    bench.fake(PROGRAMS[tool.partition(".")[0]], reply)
    assert await is_gone(bench, tool, **args_for(tool)) is gone


@pytest.mark.parametrize(
    ("reply", "gone"),
    [({"items": [{"id": 2}]}, True), ({"items": [{"id": 1}]}, False), ("Sign in", False), ("", False)],
)
async def test_an_item_is_gone_only_from_a_list_that_was_read(bench, web, reply, gone):
    web.script("/items", reply)
    assert await is_gone(bench, "lab.item") is gone


@pytest.mark.parametrize(
    ("tool", "status", "gone"), [("lab.page", 500, True), ("lab.proxied", 404, False), ("lab.page", 429, False)]
)
async def test_a_manifest_says_what_an_error_means_but_a_rate_limit_is_no_answer(bench, web, tool, status, gone):
    web.script("/page", Reply(status=status, headers={"Retry-After": "1"}))
    assert await is_gone(bench, tool) is gone


async def test_a_preset_s_patience_with_errors_does_not_hide_a_wrong_password(bench, web):
    web.script("/redfish/v1/UpdateService/FirmwareInventory/BMC", Reply(status=401))
    assert outcome(await bench.watch("redfish.firmware", 3, id="BMC", version="1")) == "unreadable"


@pytest.mark.parametrize("tool", ["lab.say", "lab.page"])
async def test_a_tool_s_bytes_are_read_in_the_watch_s_encoding(bench, web, tool):
    web.script("/page", Reply("terminé".encode("latin-1")))
    watch = await bench.run({"tool": tool, "contains": "terminé", "encoding": "latin-1", "timeout": "1d"}, 1)
    assert outcome(watch) == "done"


async def test_bad_bytes_in_a_second_reply_leave_a_search_in_doubt(bench, web):
    web.script("/items", {"items": []})
    web.script("/page", Reply("échec".encode("latin-1")))
    assert (await bench.run({"tool": "lab.both", "until": '"échec" not in page["_raw"]', "timeout": "1d"}, 1)).active
