"""The recipes of docs/guide.md, run by a shell from the page itself. What they print must be what the page shows."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import family, kill
from tests.support.program import COMMAND, PATIENCE
from tests.support.servers.postgres import PASSWORD
from tests.support.waiting import alive, eventually
from tests.support.web import Web

ROOT = Path(__file__).parent.parent
SECTIONS = dict(part.split("\n", 1) for part in (ROOT / "docs/guide.md").read_text().split("\n## ")[1:])
# The headings that have a test; `follows` fills it.
FOLLOWED = []
FLEET = [f"web{number:02}" for number in range(1, 13)]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def without_times(text):
    """Less what depends on when the test runs, and on how long it takes."""
    text = text.replace(" (already true on the first poll)", "")
    text = re.sub(r"(\d{4}-\d\d-\d\d )?\b\d\d:\d\d\b( [+-]\d{4})?", "TIME", text)
    text = re.sub(r"quiet\(\) is [\d.]+", "quiet() is NUMBER", text)
    return re.sub(r"\b(\d+(\.\d+)?[dhms])+\b", "DURATION", text).strip()


class Recipe:
    """One section of the guide. Its `sh` blocks are run, and its `text` blocks are compared, in order."""

    def __init__(self, program, heading):
        self.program, self.text = program, SECTIONS[heading]
        self.commands, self.outputs = blocks(self.text, "sh"), blocks(self.text, "text")
        self.swaps = {"/home/me/.config/watchtui": str(program.home)}
        self.script("bin/watchtui", f'exec {shlex.join(COMMAND)} "$@"')

    def swap(self, on_the_page, here):
        assert on_the_page in self.text
        self.swaps[on_the_page] = str(here)

    def swapped(self, text):
        for on_the_page, here in self.swaps.items():
            text = text.replace(on_the_page, here)
        return text

    def runnable(self, text):
        text = self.swapped(text)
        assert not re.search(r"\.com\b", text), f"only loopback may be reached: {text}"
        return text

    def script(self, name, body):
        path = self.program.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def run(self, meanwhile=lambda: None):
        """Run the next block of commands, check what it prints, and return its exit code."""
        folder, env = self.program.folder, self.program.env
        env = env | {"PATH": f"{folder / 'bin'}{os.pathsep}{env['PATH']}"}
        argv = ["sh", "-ec", self.runnable(self.commands.pop(0))]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        shell = subprocess.Popen(argv, cwd=folder, env=env, text=True, start_new_session=True, **streams)
        try:
            meanwhile()
            printed = shell.communicate(timeout=PATIENCE)[0]
        finally:
            kill(family(shell.pid) if shell.poll() is None else [])
        self.shows(printed)
        return shell.returncode

    def shows(self, text):
        parts = without_times(self.swapped(self.outputs.pop(0))).split("...\n")
        assert re.fullmatch("(?:.*\n)+".join(map(re.escape, parts)), without_times(text)), text


@pytest.fixture
def recipe(program, request):
    """The section whose heading the test is marked with, by `follows`."""
    return Recipe(program, request.param)


def follows(heading):
    FOLLOWED.append(heading)
    return pytest.mark.parametrize("recipe", [heading], indirect=True, ids=["guide"])


def serve_fleet(recipe, web, **behind):
    for host in FLEET:
        web.script(f"/{host}/version", {"version": behind.get(host, "4.2.0")})
    recipe.swap("https://{host}.example.com", web.base + "/{host}")


@follows("Wait for a database in a script")
def test_a_script_goes_on_once_the_database_answers(recipe, postgres):
    recipe.program.env["PGPASSWORD"] = PASSWORD
    recipe.swap("me@", "admin@")
    recipe.swap("db.example.com/shop", f"127.0.0.1:{postgres.port}/postgres")
    recipe.script("migrate", "touch migrated")
    assert recipe.run() == 0
    assert (recipe.program.folder / "migrated").exists()


@follows("A backup that tells your phone")
def test_a_failed_backup_reaches_the_phone_with_its_last_line(recipe, web):
    web.script("/", {})
    recipe.swap("ntfys://ntfy.example.com", f"ntfy://{web.address}")
    recipe.script("backup.sh", "echo 'copied 62%'; echo 'tar: No space left on device' >&2; exit 2")
    assert recipe.run() == 0
    _test_message, verdict = eventually(lambda: len(web.requests()) == 2 and web.requests())
    assert verdict.json()["topic"] == "backups"
    recipe.shows(verdict.json()["message"])


@follows("A job that hangs")
def test_a_job_that_has_gone_quiet_fails_and_is_ended(recipe):
    recipe.script("sync.sh", "echo $$ > pid; exec sleep 600")
    recipe.swap("> 600", "> 1")
    assert recipe.run() == 1
    eventually(lambda: not alive(int((recipe.program.folder / "pid").read_text())))


@follows("A reboot")
def test_a_new_boot_id_ends_the_wait_for_a_reboot(recipe, sshd):
    (boot_id := recipe.program.folder / "boot_id").write_text("9d1c52e0-7b3a-4f6e-8a41-0c5d2e7f9b13\n")
    recipe.program.env |= sshd.env
    recipe.swap("web07.example.com", sshd.host)
    recipe.swap("/proc/sys/kernel/random/boot_id", boot_id)
    recipe.swap("--timeout 15m", "--timeout 15m --every 0.2s")
    assert recipe.run() == 0
    assert recipe.program.show(1)["state"] == "active"
    (new := boot_id.with_name("new")).write_text("4e8b07a6-21cf-4d95-b3e2-6f1a9c0d5874\n")
    new.replace(boot_id)
    assert recipe.run() == 0


@follows("A fleet")
def test_a_fleet_names_the_host_that_stayed_behind(recipe, web):
    serve_fleet(recipe, web, web07="4.1.9")
    recipe.swap("--timeout 30m", "--timeout 3s")
    assert recipe.run() == 124


@follows("Behind a balancer")
def test_replies_from_old_and_new_hosts_in_turn_neither_hold_nor_fail(recipe, web):
    mixed = [{"version": "4.2.0"}, {"version": "4.1.9"}] * 8
    web.script("/version", *mixed, {"version": "4.2.0"})
    recipe.swap("https://shop.example.com", web.base)
    recipe.swap("--stable-for 1m", "--stable-for 1s")
    assert recipe.run() == 0
    assert len(web.requests()) > len(mixed)


@follows("A rolling release")
def test_a_release_stops_at_a_bad_host_and_is_rolled_back(recipe, web):
    serve_fleet(recipe, web)
    program = recipe.program
    recipe.script("balancer", 'echo "$1" > "$2.pool"')
    full = """test "$*" != "web05 4.2.0" || { echo 'no space left on /srv'; exit 7; }"""
    recipe.script("deploy", f'echo "$2" > "$1.version"; {full}')
    program.definition(recipe.runnable(*blocks(recipe.text, "yaml")), "release.yaml")
    assert recipe.run() == 0
    eventually(lambda: program.record("status")["approvals"], 60)
    assert recipe.run() == 1
    assert [path.read_text() for path in program.folder.glob("*.version")] == ["--previous\n"] * 7
    assert [path.read_text() for path in program.folder.glob("*.pool")] == ["in\n"] * 7


@follows("A pull request")
def test_a_pull_request_fails_with_the_name_of_its_failed_check(recipe, web):
    commit = f"/repos/acme/shop/commits/{'a' * 40}"
    runs = [
        {"id": number, "name": name, "status": "completed", "conclusion": result, "check_suite": {"id": 1}}
        for number, (name, result) in enumerate({"lint": "success", "test": "failure"}.items())
    ]
    web.script("/repos/acme/shop/pulls/12", {"head": {"sha": "a" * 40}})
    web.script(f"{commit}/check-runs", {"check_runs": runs})
    web.script(f"{commit}/status", {"statuses": []})
    recipe.program.config(connectors={"github": {"base_url": web.base}})
    recipe.swap("https://github.com", web.base)
    assert recipe.run() == 1


@follows("A copy that has really finished")
def test_a_copy_is_restored_once_its_writer_has_closed_it(recipe):
    (incoming := recipe.program.folder / "incoming").mkdir()
    recipe.script("restore", "cat incoming/dump.tar > restored")

    def copy():
        with (incoming / "dump.tar").open("w") as dump:
            eventually(lambda: any(watch["polls"] >= 3 for watch in recipe.program.records("list")), 60)
            assert recipe.program.show(1)["state"] == "active"
            dump.write("new")

    assert recipe.run(meanwhile=copy) == 0
    restored = recipe.program.folder / "restored"
    eventually(lambda: restored.exists() and restored.read_text() == "new")


@follows("A certificate or DNS change")
def test_a_renewed_certificate_and_a_new_address_end_their_waits(recipe, authority, dnsmasq):
    recipe.program.env["SSL_CERT_FILE"] = str(authority.file)
    with Web(tls=authority.server_context(days=90)) as server:
        recipe.swap("www.example.com:443", server.address)
        recipe.swap("www.example.com", server.address)
        assert recipe.run() == 0
    dnsmasq.publish(store="192.0.2.7")
    recipe.swap("www.example.com", "store.test")
    recipe.swap("ns1.example.com", dnsmasq.address)
    assert recipe.run() == 0


@follows("Handing over")
def test_the_report_has_the_bad_news_the_late_host_and_the_note(recipe, web):
    program = recipe.program
    for host in FLEET:
        web.script(f"/{host}", {"version": "4.1.9" if host == "web07" else "4.2.0"})
    program.add(name="backup", exec="echo 'tar: No space left on device'; exit 2", timeout="1h")
    program.add(
        name="rollout", each={"host": FLEET}, http=web.base + "/{host}", until='version == "4.2.0"', timeout="2h"
    )
    program.run("exec", "--wait", "--name", "reindex", "--", "true")
    eventually(lambda: program.show(1)["state"] == "failed")
    eventually(lambda: sum(host["state"] == "done" for host in program.show(2)["members"]) == 11)
    eventually(lambda: all(host["polls"] for host in program.show(2)["members"]))
    assert recipe.run() == 0


def test_every_recipe_is_followed_by_a_test():
    assert list(SECTIONS) == FOLLOWED


def test_the_recipes_in_the_readme_are_the_guides_own():
    guide = (ROOT / "docs/guide.md").read_text()
    readme = (ROOT / "README.md").read_text()
    lines = "".join(blocks(readme, "sh")).replace("\\\n", "\\\0").splitlines()
    commands = [line.replace("\0", "\n") for line in lines if re.match("watchtui (wait|add|exec|channel) ", line)]
    assert len(commands) >= 3
    assert [text for text in (*commands, *blocks(readme, "text"), *blocks(readme, "yaml")) if text not in guide] == []
