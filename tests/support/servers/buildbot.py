"""Buildbot with a local worker and two builders, "passes" and "fails"."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import eventually, free_port

CONFIG = """
from buildbot.plugins import schedulers, steps, util, worker

def builder(name, code):
    script = 'while [ -e "{folder}/hold" ]; do sleep 0.1; done; sleep 2; exit %d' % code
    factory = util.BuildFactory([steps.ShellCommand(command=script)])
    return util.BuilderConfig(name=name, workernames=["local"], factory=factory)

BuildmasterConfig = dict(
    buildbotNetUsageData=None,
    buildbotURL="http://127.0.0.1:{port}/",
    www=dict(port="tcp:{port}:interface=127.0.0.1"),
    protocols=dict(null=dict()),
    workers=[worker.LocalWorker("local")],
    builders=[builder("passes", 0), builder("fails", 1)],
    schedulers=[schedulers.ForceScheduler(name="force", builderNames=["passes", "fails"])],
)
"""


@dataclass(frozen=True)
class Buildbot:
    url: str
    http: httpx.Client
    folder: Path

    def force(self, builder):
        """Start a build, which takes 2 s, and return its number."""
        builder_id = self._get(f"builders/{builder}")["builders"][0]["builderid"]
        call = {"jsonrpc": "2.0", "id": 1, "method": "force", "params": {"builderid": builder_id}}
        _, requests = self.http.post("/api/v2/forceschedulers/force", json=call).raise_for_status().json()["result"]
        builds = eventually(lambda: self._get(f"buildrequests/{requests[str(builder_id)]}/builds")["builds"], 60)
        return builds[0]["number"]

    @contextmanager
    def holding(self):
        """Keep builds running while the block lasts, however slow the machine is."""
        (self.folder / "hold").touch()
        try:
            yield
        finally:
            (self.folder / "hold").unlink()

    def build_url(self, builder, number):
        return f"{self.url}/api/v2/builders/{builder}/builds/{number}"

    def _get(self, path):
        return self.http.get(f"/api/v2/{path}").raise_for_status().json()


@contextmanager
def buildbot():
    program = find("buildbot")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with scratch("buildbot") as folder, client(url) as http:
        subprocess.run([program, "create-master", "--quiet", folder], check=True)
        (folder / "master.cfg").write_text(CONFIG.format(port=port, folder=folder))
        argv = [program, "start", "--nodaemon", folder]
        with daemon(argv, folder, ready=lambda: answers(http, "/api/v2/forceschedulers/force")):
            yield Buildbot(url, http, folder)
