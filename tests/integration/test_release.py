"""The runbook of docs/runbooks.md, against a real balancer and a real sshd, with a client that must lose no request."""

import json
import re
from pathlib import Path

import psutil
import pytest

from tests.support.outcomes import DONE, FAILED, ending, verdict_of
from tests.support.servers.balancer import balancer
from tests.support.waiting import eventually

PAGE = Path(__file__).parents[2] / "docs/runbooks.md"
HOSTS = ["web01", "web02", "web03", "web04"]

# It takes the host's page away while it works. The files `hold` and `full` make it wait and fail.
DEPLOY = """
cd "$SITE"
echo "$NAME deploy $1" >> "$JOURNAL"
test -e previous || cp version previous
rm -f version
echo installing
sleep 0.1
while test -e hold && test "$1" != --previous; do sleep 0.05; done
if test "$1" = --previous; then cp previous version; exit; fi
if test -e full; then echo 'no space left on /srv' >&2; exit 7; fi
echo "{\\"version\\": \\"$1\\"}" > version
"""


class Release:
    def __init__(self, program, sshd, fleet, web):
        self.program, self.fleet, self.web = program, fleet, web
        self.journal_file = program.folder / "journal"
        for name in ("maintenance", "migrate", "restore"):
            self.script(name, f'echo {name} "$1" >> journal')
        self.script("snapshot", "echo snapshot >> journal; echo snapshot s$(grep -c snapshot journal)")
        (program.folder / "balancer").symlink_to(fleet.script)
        self.script("deploy", DEPLOY)
        settings = ""
        for name, host in fleet.hosts.items():
            (host.root / "version").write_text('{"version": "4.1"}')
            place = f"NAME={name} SITE={host.root} JOURNAL={self.journal_file}"
            settings += f"Host {name}\n    SetEnv {place}\n"
        (program.folder / "ssh").mkdir()
        program.env |= sshd.configured(program.folder / "ssh", settings)
        program.config(channels={"phone": web.script("/phone", {}).replace("http", "json")})
        text = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)[0]
        swaps = {'at: "02:00"\n': "", "..12": "..04", "25%": "2", "http://": f"{fleet.url}/"}
        swaps |= {"[deploy": f"[{program.folder}/deploy", "run: deploy": f"run: {program.folder}/deploy"}
        for on_the_page, here in swaps.items():
            assert on_the_page in text
            text = text.replace(on_the_page, here)
        program.definition(text, "release.yaml")

    def script(self, name, body):
        path = self.program.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nset -e\n{body}\n")
        path.chmod(0o755)

    def start(self):
        return self.approved(self.program.record("add", "-f", "release.yaml", "--var", "version=4.2")["id"])

    def approved(self, watch_id):
        asked = len(self.messages)
        eventually(lambda: len(self.messages) > asked, 60)
        assert "Is the canary well?" in self.messages[-1]
        assert self.program.run("approve", watch_id).code == 0
        return watch_id

    def flag(self, host, name):
        return self.fleet.hosts[host].root / name

    @property
    def messages(self):
        return [request.json()["message"] for request in self.web.requests()]

    @property
    def journal(self):
        return self.journal_file.read_text().splitlines()

    @property
    def versions(self):
        return [json.loads(self.flag(host, "version").read_text())["version"] for host in HOSTS]


@pytest.fixture
def release(program, sshd, web):
    with balancer(HOSTS) as fleet, fleet.traffic("/version") as replies:
        yield Release(program, sshd, fleet, web)
        for host in fleet.hosts.values():
            (host.root / "hold").unlink(missing_ok=True)
        assert set(replies) == {200}, replies


def test_a_release_reaches_every_host(program, release):
    assert verdict_of(program, release.start()) == DONE
    assert (release.versions, release.fleet.pool) == (["4.2"] * 4, HOSTS)
    assert release.journal[:4] == ["maintenance on", "snapshot", "migrate 4.2", "web01 deploy 4.2"]
    assert release.journal[6:] == ["web04 deploy 4.2", "maintenance off"]


def test_a_bad_host_rolls_everything_back(program, release):
    release.flag("web03", "full").touch()
    watch_id = release.start()
    assert verdict_of(program, watch_id) == FAILED
    record = program.show(watch_id)
    assert record["rollback"] == "done"
    assert record["detail"].startswith("fleet › web03 › deploy: exited 7: no space left on /srv")
    assert (release.versions, release.fleet.pool) == (["4.1"] * 4, HOSTS)
    assert release.journal[-2:] == ["restore s1", "maintenance off"]
    assert not any("web04" in line for line in release.journal)


def test_a_cancelled_release_cleans_up_and_is_rolled_back_when_asked(program, release):
    release.flag("web04", "hold").touch()
    watch_id = release.start()
    eventually(lambda: "web04 deploy 4.2" in release.journal, 60)
    assert "--kill" in program.run("cancel", watch_id).err
    assert program.run("cancel", "--keep", watch_id).code == 0
    assert release.fleet.pool == HOSTS[:3]
    release.flag("web04", "hold").unlink()
    assert verdict_of(program, watch_id)[1] == "cancelled"
    assert (release.versions, release.fleet.pool, release.journal[-1]) == (["4.2"] * 4, HOSTS, "maintenance off")

    assert program.run("rollback", watch_id, "--wait").code == 0
    assert (release.versions, release.fleet.pool) == (["4.1"] * 4, HOSTS)
    assert release.journal[-2:] == ["restore s1", "maintenance off"]


def test_a_job_keeps_its_exit_code_through_a_cut_connection_and_a_retry_finishes_the_release(program, release):
    for name in ("hold", "full"):
        release.flag("web04", name).touch()
    watch_id = release.start()
    eventually(lambda: "web04 deploy 4.2" in release.journal, 60)
    config = str(program.folder / "ssh/ssh_config")
    (ssh,) = (each for each in psutil.process_iter(["cmdline"]) if {config, "web04"} <= set(each.info["cmdline"] or ()))
    ssh.kill()
    release.flag("web04", "hold").unlink()
    assert verdict_of(program, watch_id) == FAILED
    assert "exited 7: no space left on /srv" in program.show(watch_id)["detail"]
    assert release.journal.count("web04 deploy 4.2") == 1

    release.flag("web04", "full").unlink()
    retry = release.approved(program.record("retry", watch_id)["id"])
    assert ending(program.run("wait", "--id", retry, "--json")) == DONE
    assert (release.versions, release.fleet.pool, release.journal.count("snapshot")) == (["4.2"] * 4, HOSTS, 2)
