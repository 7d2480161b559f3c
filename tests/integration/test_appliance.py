"""The whole story of an upgrade, through the real command."""

from tests.support.appliance import Appliance
from tests.support.jobs import kill_and_wait
from tests.support.waiting import eventually

MANIFEST = r"""
id: appliance
settings:
  username: {type: string, default: admin}
  password: {type: secret}
  port: {type: string, default: "22"}
tools:
  get_version:
    protocol: ssh
    parameters: {host: {type: string, required: true}}
    ssh:
      prompt_regex: '#[ \t]*$'
      commands: [show version, exit]
      capture: {build: 'build([0-9]+)'}
      success_on_close: true
  upgrade:
    protocol: ssh
    destructive: true
    parameters:
      host: {type: string, required: true}
      image: {type: string, required: true}
    ssh:
      prompt_regex: '#[ \t]*$'
      commands: ["install {args.image}"]
      auto_answer: [{match: '\(y/n\)', send: "yes"}]
      done_when: Image installed
      fail_when: Unknown command|Cancelled
      capture: {target_build: 'build([0-9]+)'}
    async:
      poll: get_version
      poll_args: {host: "{args.host}"}
      done_match: {path: captured.build, equals: "{result.captured.target_build}"}
      interval_sec: 30
      on_done: {mode: chat, message: "{args.host} now runs {poll.captured.build}"}
"""


def test_an_upgrade_is_followed_through_a_reboot_and_a_killed_runner_to_one_message(program, web, tmp_path):
    with Appliance() as appliance:
        program.env |= appliance.furnish(tmp_path / "user")
        program.connector("appliance", MANIFEST)
        program.config(
            connectors={"appliance": {"port": appliance.port, "password": "{env.LAB_PASSWORD}"}},
            channels={"ops": web.script("/hook", "ok").replace("http", "json")},
            notify=["ops"],
        )

        arguments = ["appliance.upgrade", "host=127.0.0.1", "image=/images/build6957.out", "--yes"]
        called = program.record("call", *arguments, env={"LAB_PASSWORD": appliance.password})
        assert called["result"]["captured"] == {"target_build": "6957"}
        assert appliance.typed == ["install /images/build6957.out", "y"]

        watch_id = called["watch_id"]
        eventually(lambda: program.show(watch_id)["error"] == "connection refused")
        kill_and_wait(program.runner())

        # The second runner knows neither the password nor the user's known_hosts: the watch brings its own.
        second = program.start("run", "--until-idle", env={"HOME": str(tmp_path)})
        eventually(lambda: program.runner() == second.pid)
        assert (program.show(watch_id)["state"], web.requests()) == ("active", [])
        appliance.boot()
        assert second.finish(120).code == 0

    watch = program.show(watch_id)
    assert (watch["state"], watch["already"]) == ("done", False)
    assert [request.json()["message"] for request in web.requests()] == ["127.0.0.1 now runs 6957"]
    assert appliance.typed[2:] == ["show version", "exit"]
    kept = b"".join(path.read_bytes() for path in program.home.rglob("*") if path.is_file())
    assert appliance.password.encode() not in kept
