"""`aws.wait` against moto, and against scripted replies for the errors that moto doesn't give."""

import json
import time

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
    def watch(url, service, waiter, params, polls=1, keys=None, stored=False, **args):
        args |= {"service": service, "waiter": waiter, "params": params, "endpoint_url": url}
        return bench.run({"tool": "aws.wait", "args": args, "timeout": "1d", **(keys or {})}, polls, stored=stored)

    return watch


def error(code, status=400):
    return Reply({"__type": code, "message": "words"}, status=status)


async def test_a_waiter_s_rules_decide_between_waiting_success_and_failure(wait, moto):
    ec2 = moto.client("ec2")
    volume = ec2.create_volume(Size=1, AvailabilityZone=f"{REGION}a")["VolumeId"]
    done = await wait(moto.url, "ec2", "volume-available", json.dumps({"VolumeIds": [volume]}))
    assert outcome(done) == "done"
    waiting = await wait(moto.url, "ec2", "VolumeInUse", {"VolumeIds": [volume]})
    assert (outcome(waiting), waiting.progress) == ("active", 'Volumes[].State is ["available"]')
    [instance] = ec2.run_instances(ImageId="ami-12345678", MinCount=1, MaxCount=1)["Instances"]
    ids = {"InstanceIds": [instance["InstanceId"]]}
    ec2.terminate_instances(**ids)
    failed = await wait(moto.url, "ec2", "instance_running", ids)
    assert outcome(failed) == "fail-condition"
    assert "terminated" in failed.message


@pytest.mark.parametrize(
    ("call", "stored", "expected"),
    [
        (("ec2", "volume_deleted", {"VolumeIds": ["vol-0123abcd"]}), False, "done"),
        (("ec2", "volume_deleted", {"VolumeIds": ["vol-0123abcd"]}), True, "ambiguous"),
        (("cloudformation", "stack_create_complete", {"StackName": "later"}), False, "active"),
    ],
)
async def test_a_resource_that_was_never_seen_decides_only_a_wait_for_its_removal(wait, moto, call, stored, expected):
    assert outcome(await wait(moto.url, *call, stored=stored)) == expected


async def test_a_function_s_environment_is_not_kept(wait, moto):
    policy = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole"}]})
    role = moto.client("iam").create_role(RoleName="job", AssumeRolePolicyDocument=policy)["Role"]["Arn"]
    function, variables = {"FunctionName": "job"}, {"Variables": {"DSN": "hunter2-of-the-function"}}
    image = {"PackageType": "Image", "Code": {"ImageUri": "job:1"}}
    moto.client("lambda").create_function(Role=role, Environment=variables, **image, **function)
    watch = await wait(moto.url, "lambda", "function_active", function, keys={"until": "has(reply.Environment)"})
    assert (outcome(watch), "hunter2" in repr(watch)) == ("done", False)


@pytest.mark.parametrize(("keys", "expected"), [({}, "ambiguous"), ({"until": 'waiter == "success"'}, "done")])
async def test_a_refusal_does_not_show_that_a_bucket_exists(wait, web, keys, expected):
    web.script("/shop", Reply(status=403))
    assert outcome(await wait(web.base, "s3", "bucket_exists", {"Bucket": "shop"}, keys=keys)) == expected


def service(*deployments, **more):
    listed = [dict(zip(("id", "status", "rolloutState", "createdAt"), each, strict=False)) for each in deployments]
    reasons = [each | {"rolloutStateReason": f"it is {each['rolloutState']}"} for each in listed]
    return {"services": [{"status": "ACTIVE", "desiredCount": 1, "runningCount": 1, "deployments": reasons, **more}]}


STABLE = service(("old", "PRIMARY", "COMPLETED"))
ROLLING = service(("new", "PRIMARY", "IN_PROGRESS"), ("old", "ACTIVE", "COMPLETED"))


def rolled_back(seconds_ago):
    def reply(request):
        event = {"createdAt": time.time() - seconds_ago, "message": "(service web) rolling back to deployment old."}
        return service(("old", "PRIMARY", "COMPLETED"), events=[event])

    return reply


def stopped(*codes, why="EssentialContainerExited"):
    containers = [{"name": f"c{code}", "exitCode": code} for code in codes]
    return {"tasks": [{"taskArn": "task/1", "lastStatus": "STOPPED", "stopCode": why, "containers": containers}]}


@pytest.mark.parametrize(
    ("replies", "expected", "words"),
    [
        ([ROLLING, service(("new", "PRIMARY", "COMPLETED"))], "done", ""),
        ([service(("old", "PRIMARY", "IN_PROGRESS"), ("new", "ACTIVE", "FAILED"))], "fail-condition", "it is FAILED"),
        ([ROLLING, STABLE], "fail-condition", "went back"),
        ([rolled_back(0)], "fail-condition", "rolling back"),
        ([rolled_back(86400)], "done", ""),
        ([service(("fix", "PRIMARY", "IN_PROGRESS", 9), ("new", "ACTIVE", "FAILED", 5))], "active", "in progress"),
        ([service(("new", "PRIMARY", "IN_PROGRESS"))], "active", "in progress"),
        ([stopped(0, 143)], "done", ""),
        ([stopped(137, why="UserInitiated")], "done", ""),
        ([stopped(0, 3)], "fail-condition", "c3 exited 3"),
        ([stopped(why="TaskFailedToStart")], "fail-condition", "TaskFailedToStart"),
        ([stopped(0) | {"failures": [{"arn": "task/2", "reason": "MISSING"}]}], "active", "task/2 is MISSING"),
    ],
)
async def test_a_stable_service_or_a_stopped_task_may_have_failed(wait, web, replies, expected, words):
    web.script("/", *replies)
    of_tasks = isinstance(replies[0], dict) and "tasks" in replies[0]
    call = ("tasks-stopped", {"tasks": ["1"]}) if of_tasks else ("ServicesStable", {"services": ["web"]})
    watch = await wait(web.base, "ecs", *call, polls=len(replies))
    assert outcome(watch) == expected
    assert words in (watch.message or watch.progress)


async def test_an_instance_that_the_reply_leaves_out_is_not_ok(wait, moto):
    ec2 = moto.client("ec2")
    ids = [each["InstanceId"] for each in ec2.run_instances(ImageId="ami-1", MinCount=2, MaxCount=2)["Instances"]]
    ec2.stop_instances(InstanceIds=ids[1:])
    assert outcome(await wait(moto.url, "ec2", "instance_status_ok", {"InstanceIds": ids[:1]})) == "done"
    assert outcome(await wait(moto.url, "ec2", "instance_status_ok", {"InstanceIds": ids})) == "active"


async def test_a_first_page_does_not_speak_for_the_others(wait, web):
    web.script(
        "/", Reply(b"<r><nextToken>2</nextToken><volumeSet><item><status>available</status></item></volumeSet></r>")
    )
    assert outcome(await wait(web.base, "ec2", "volume_available", {})) == "ambiguous"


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


async def test_a_removal_that_was_seen_holds_and_is_signed_with_the_watch_s_key(wait, bench, web):
    bench.env["AWS_ACCESS_KEY_ID"] = "dummy-of-the-watch"
    web.script("/", {"Table": {"TableStatus": "DELETING"}}, error("ResourceNotFoundException"))
    watch = await wait(web.base, "dynamodb", "table_not_exists", TABLE, polls=2, stored=True)
    assert (outcome(watch), watch.polls) == ("done", 2)
    assert "Credential=dummy-of-the-watch/" in web.requests()[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (error("UnrecognizedClientException"), "unreadable"),
        (error("ThrottlingException"), "active"),
        (error("LimitExceededException"), "active"),
        (error("RequestTimeoutException"), "active"),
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
