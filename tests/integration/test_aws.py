"""`aws.wait` against moto, and against scripted replies for the errors that moto doesn't give."""

import json

import pytest

from tests.support.bench import Bench, outcome
from tests.support.servers.moto import DUMMY_ENVIRONMENT, REGION
from tests.support.waiting import free_port
from tests.support.web import HANG, Reply
from watchtui._core.errors import Refusal

TABLE = {"TableName": "orders"}


@pytest.fixture
def bench(watchtui_home, tmp_path, monkeypatch):
    for name, value in DUMMY_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    bench = Bench(watchtui_home, tmp_path)
    bench.env |= DUMMY_ENVIRONMENT | {"AWS_REGION": REGION}
    return bench


@pytest.fixture
def wait(bench):
    def watch(url, service, waiter, params, polls=1, keys=None, **args):
        args |= {"service": service, "waiter": waiter, "params": params, "endpoint_url": url}
        return bench.run({"tool": "aws.wait", "args": args, "timeout": "1d", **(keys or {})}, polls)

    return watch


def error(code, status=400):
    return Reply({"__type": code, "message": "words"}, status=status)


def never_seen(watch):
    return any("never seen" in warning for warning in watch.explanation.warnings)


async def test_a_waiter_s_rules_decide_between_waiting_success_and_failure(wait, moto):
    ec2 = moto.client("ec2")
    volume = ec2.create_volume(Size=1, AvailabilityZone=f"{REGION}a")["VolumeId"]
    done = await wait(moto.url, "ec2", "volume-available", json.dumps({"VolumeIds": [volume]}))
    assert (outcome(done), never_seen(done)) == ("done", False)
    waiting = await wait(moto.url, "ec2", "VolumeInUse", {"VolumeIds": [volume]})
    assert (outcome(waiting), waiting.progress) == ("active", 'Volumes[].State is ["available"]')
    [instance] = ec2.run_instances(ImageId="ami-12345678", MinCount=1, MaxCount=1)["Instances"]
    ids = {"InstanceIds": [instance["InstanceId"]]}
    ec2.terminate_instances(**ids)
    failed = await wait(moto.url, "ec2", "instance_running", ids)
    assert outcome(failed) == "fail-condition"
    assert "terminated" in failed.message


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("ec2", "volume_deleted", {"VolumeIds": ["vol-0123abcd"]}), "done"),
        (("cloudformation", "stack_create_complete", {"StackName": "misspelt"}), "fail-condition"),
    ],
)
async def test_a_verdict_on_a_resource_that_was_never_seen_gets_a_warning(wait, moto, call, expected):
    watch = await wait(moto.url, *call)
    assert (outcome(watch), never_seen(watch)) == (expected, True)


async def test_the_region_is_the_argument_s_or_else_the_environment_s_or_the_profile_s(wait, bench, moto, tmp_path):
    moto.client("ec2").create_key_pair(KeyName="regional")
    call = (moto.url, "ec2", "key_pair_exists", {"KeyNames": ["regional"]})
    assert outcome(await wait(*call, region="us-east-2")) == "active"
    del bench.env["AWS_REGION"]
    assert "no region" in (await wait(*call)).message
    keys = "aws_access_key_id = dummy\naws_secret_access_key = dummy"
    (tmp_path / "config").write_text(f"[profile lab]\nregion = {REGION}\n{keys}\n")
    bench.env["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    assert outcome(await wait(*call, profile="lab")) == "done"


async def test_a_removal_that_was_seen_gets_no_warning_and_is_signed_with_the_watch_s_key(wait, bench, web):
    bench.env["AWS_ACCESS_KEY_ID"] = "dummy-of-the-watch"
    web.script("/", {"Table": {"TableStatus": "DELETING"}}, error("ResourceNotFoundException"))
    watch = await wait(web.base, "dynamodb", "table_not_exists", TABLE, polls=2)
    assert (outcome(watch), watch.polls, never_seen(watch)) == ("done", 2, False)
    assert "Credential=dummy-of-the-watch/" in web.requests()[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (error("UnrecognizedClientException"), "unreadable"),
        (error("ThrottlingException"), "active"),
        (error("InternalServerError", 500), "active"),
        (error("ResourceNotFoundException"), "active"),
    ],
)
async def test_only_an_error_that_waiting_can_not_mend_blocks(wait, web, reply, expected):
    web.script("/", reply)
    watch = await wait(web.base, "dynamodb", "table_exists", TABLE)
    assert (outcome(watch), len(web.requests())) == (expected, 1)
    assert reply.body["__type"] in watch.error


async def test_a_misspelt_parameter_blocks_at_once(wait, web):
    watch = await wait(web.base, "dynamodb", "table_exists", {"TableNam": "orders"})
    assert outcome(watch) == "unreadable"
    assert '"TableNam"' in watch.message


async def test_a_server_that_is_down_or_hangs_is_waited_for(wait, web):
    down = await wait(f"http://127.0.0.1:{free_port()}", "dynamodb", "table_not_exists", TABLE)
    assert (outcome(down), "Could not connect" in down.error) == ("active", True)
    web.script("/", HANG)
    hung = await wait(web.base, "dynamodb", "table_not_exists", TABLE, keys={"poll_timeout": 1})
    assert (outcome(hung), "no answer" in hung.error) == ("active", True)


@pytest.mark.parametrize(
    ("service", "waiter", "words"),
    [("ec2", "instance_runing", "instance_running"), ("dynamodbb", "x", '"dynamodb"'), ("sts", "x", "no waiters")],
)
def test_a_misspelt_name_is_refused_when_the_watch_is_added(bench, service, waiter, words):
    with pytest.raises(Refusal, match=words):
        bench.admit({"tool": "aws.wait", "args": {"service": service, "waiter": waiter}, "timeout": 9})


@pytest.mark.parametrize("name", ["profile", "endpoint_url"])
def test_an_assistant_chooses_neither_the_account_nor_the_server(bench, web, name):
    args = {"service": "dynamodb", "waiter": "table_exists", "params": TABLE}
    start = {"poll": "aws.wait", "done_match": {"path": "state", "equals": "success"}}
    assert bench.admit(start | {"poll_args": args}).watches
    with pytest.raises(Refusal, match=f'"{name}" only from the user'):
        bench.admit(start | {"poll_args": args | {name: web.base}})


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ({"url": "file:///src/my%20clone", "dir_info": {}}, "install '/src/my clone[aws]'"),
        ({"url": "file:///src/clone", "dir_info": {"editable": True}}, "install -e '/src/clone[aws]'"),
        (
            {"url": "https://git.example.com/w.git", "vcs_info": {"vcs": "git", "commit_id": "0a1b"}},
            "install 'watchtui[aws] @ git+https://git.example.com/w.git@0a1b'",
        ),
    ],
)
def test_without_botocore_the_error_gives_the_line_that_installs_it(bench, tmp_path, monkeypatch, source, line):
    (record := tmp_path / "site" / "watchtui-1.dist-info").mkdir(parents=True)
    (record / "direct_url.json").write_text(json.dumps(source))
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.setattr("watchtui._system.libraries.find_spec", lambda name: None)
    with pytest.raises(Refusal) as refused:
        bench.admit({"tool": "aws.wait", "args": {"service": "ec2", "waiter": "vpc_exists"}, "timeout": 9})
    assert line in str(refused.value)
