"""A secret in every place that takes one, targets that echo them all, and a search of all that comes out."""

import base64
import json
import re
import subprocess
from contextlib import suppress
from urllib.parse import quote, unquote

import psutil
import pytest

from tests.support.processes import family, kill
from tests.support.waiting import alive, eventually
from tests.support.web import Reply

# Each secret begins and ends with a mark that no escaping changes, so that even a part of one is found.
MARK = "Zq9"
ENV = {"TOKEN": "Zq9/env+é&Zq9", "SHELLS": "Zq9shellZq9"}
MANIFEST = """
    id: lab
    settings: {base_url: string, token: secret, login: secret}
    auth: {type: basic, username: me, password: "{settings.login}"}
    tools:
      get:
        parameters: {password: {type: secret}}
        request:
          url: "{settings.base_url}/echo"
          query: {password: "{args.password}"}
          headers: {X-Lab: "{settings.token}"}
        watch: {until: not text, progress: "{poll} {args.password} {settings.token}"}
"""


def secret(name):
    return f"{MARK}{name}{MARK}"


def spellings(request):
    """All that the request held, as sent, decoded, and encoded again."""
    sent = [unquote(request.target), request.body.decode()]
    sent += [value.encode("latin-1").decode() for value in request.headers.values()]
    sent += [base64.b64decode(text[6:]).decode() for text in sent if text.startswith("Basic ")]
    return [spelling for text in sent for spelling in (text, quote(text), json.dumps(text))]


def echo(request):
    return Reply(
        {"all": spellings(request), "keys": dict.fromkeys(spellings(request), 1)},
        headers={"Echo": ascii(spellings(request))},
    )


def leaks(text):
    """Also in base64, at each of its three alignments."""
    decoded = [
        base64.b64decode(word[shift:][: (len(word) - shift) // 4 * 4]).decode("latin-1")
        for word in set(re.findall("[A-Za-z0-9+/]{12,}", text))
        for shift in range(4)
    ]
    return re.findall(rf".{{0,60}}{MARK}(?:[a-z%/\\+ ]|$).{{0,30}}|.{{0,60}}[a-z&;]{MARK}", "\n".join([text, *decoded]))


def kept(program):
    """The database, its WAL and the runner's log."""
    contents = []
    # The database last: a runner that exits meanwhile moves the WAL's content into it, and removes the WAL.
    for path in [*program.home.glob("watchtui.db?*"), *program.home.glob("*.log"), *program.home.glob("watchtui.db")]:
        with suppress(FileNotFoundError):
            contents.append(path.read_bytes().decode("latin-1"))
    return "\n".join(contents)


@pytest.fixture
def configured(program, web):
    (program.folder / "token").write_text(secret("file") + "\n")
    (program.folder / "vault").write_text(secret("command") + "\n")
    program.env |= ENV
    program.connector("lab", MANIFEST)
    program.config(
        secrets={"file": {"file": "token"}, "command": {"command": "cat vault"}, "value": secret('va"lue')},
        channels={
            "ops": f"json://me:{secret('channel')}@{web.address}/ops",
            "dead": f"json://{web.address}/{{secret.value}}/{secret('hook')}",
        },
        connectors={"lab": {"base_url": web.base, "token": secret("setting"), "login": "{secret.file}"}},
    )
    web.script("/echo", echo)
    web.script("/ops", "ok")


def watches(web):
    def http(path, *replies):
        web.script(path, *replies)
        return {
            "url": f"http://me:{secret('p@ss %2F:word')}@{web.address}{path}?a={{env.TOKEN}}",
            "method": "POST",
            "headers": {"X-Api-Key": secret("key"), "X-A": "{secret.file}", "X-B": "{secret.command}"},
            "body": {"a": "{secret.value}"},
        }

    def after(length):
        return lambda request: "." * (length - 8) + request.headers["X-A"] + "." * 100

    def away(request):
        return Reply(status=302, headers={"Location": f"http://localhost:1/{quote(request.target)}"})

    telling = {"capture": {"all": "(.*)"}, "fail_message": "{captured.all} {poll}", "progress": "{poll.keys}"}
    header, url = f"Authorization: Bearer {secret('typed')}", f"db://me:{secret('action')}@db"
    action = {"run": ["sh", "-c", f"echo {url} $TOKEN >&2; exit 1"]}
    return [
        {"http": http("/echo", echo), "until": 'keys.x or http.headers.echo == "" or all[0] == ""', **telling},
        {"http": http("/echo", echo), "until": '"Zq" in text', "message": "{poll}", "on_done": action},
        {"http": http("/echo", echo), "until": "all == 1", "notify": ["ops", "dead"]},
        {"http": {"url": web.url("/echo"), "headers": {"Authorization": f"Custom {secret('header')}"}}, **telling},
        {"http": http("/away", away)},
        {
            "command": f"echo '{header}' 'Authorization: Bearer '$SHELLS; echo {url} >&2; exit 1",
            "until": "command.stderr == 1",
        },
        {"command": 'echo "Authorization: Bearer $SHELLS" >/dev/null; printf "$SHELLS%065530d" 0 >&2; exit 1'},
        {"command": [url]},
        {"tool": "lab.get", "args": {"password": secret("argu ment")}, "notify": "ops"},
        *({"http": http(f"/{n}", after(n)), "match": "x", **telling} for n in (120, 200, 300, 4000, 64 * 1024)),
    ]


def test_no_secret_is_shown_sent_or_recorded(program, web, configured, pane):
    file = program.definition([{"max_polls": 2, "every": 0.1, **watch} for watch in watches(web)])
    added = program.run("add", "--wait", "--json", "-f", file)
    states = {record["id"]: record["state"] for record in added.records}
    assert [states[number] for number in (1, 2, 3, 9)] == ["timed_out", "done", "errored", "timed_out"], added.err
    assert all(isinstance(record["last"].get("all"), list) for record in added.records if record["id"] in (1, 2, 4, 9))
    eventually(lambda: len(web.requests("/ops")) == 2 and "exit code 1: db://me:***@db" in program.run("show", 2).out)
    eventually(lambda: "not sent" in program.run("show", 3).out)
    commands = [["check", "-f", file], ["list"], ["events"], ["tools"], ["doctor"], ["notify", "dead"]]
    commands += [["call", "lab.get", f"password={secret('called')}"], *(["show", number] for number in (1, 4, 6, 9))]
    results = [added, *(running.finish() for running in [program.start(*command) for command in commands])]
    pane.start(columns=200, rows=50)
    outputs = {
        "printed": "\n".join(result.out + result.err for result in results),
        "screen": pane.shows("lab.get", "***"),
        "messages": "\n".join(request.body.decode() for request in web.requests("/ops")),
        "assistant": assistants_view(program),
        "kept": kept(program),
    }
    assert [(name, leak) for name, text in outputs.items() for leak in leaks(text)[:3]] == []
    assert leaks("\n".join(spellings(web.requests("/echo")[0])))


def assistants_view(program):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    calls = [{"name": "list_tools"}, {"name": "list_watches"}, {"name": "get_watch", "arguments": {"watch_id": 9}}]
    messages = [{"id": "hello", "method": "initialize", "params": hello}, {"method": "notifications/initialized"}]
    messages += [{"id": number, "method": "tools/call", "params": call} for number, call in enumerate(calls)]
    server = program.start("mcp", stdin=subprocess.PIPE)
    with server.process.stdin as requests:
        requests.write("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode())
        requests.flush()
        eventually(lambda: server.out.count("\n") > len(calls), 60)
    assert "***" in server.out
    return server.out + server.err


def test_a_new_runner_masks_what_only_the_old_one_filled_in(program, web, configured):
    http = {"url": web.url("/echo"), "headers": {"X-A": "{env.TOKEN}"}}
    echoes = {"command": 'touch started; until [ -e go ]; do sleep 0.1; done; echo "$TOKEN"', "poll_timeout": 100}
    program.run("add", "-f", program.definition([{"http": http, "timeout": 600}, {**echoes, "timeout": 600}]))
    eventually(lambda: program.show(1)["state"] == "done" and (program.folder / "started").exists())
    runner = program.runner()
    arguments = " ".join(word for process in family(runner) for word in _arguments(process))
    kill(family(runner))
    eventually(lambda: not alive(runner))
    (program.folder / "go").touch()
    assert program.record("wait", "--id", 2)["last"] == {"_raw": "***"}
    assert "/bin/sh -s" in arguments and leaks(arguments + kept(program)) == []


def test_a_proxys_login_is_masked(program, web, configured):
    proxy = f"http://me:{secret('pro%40xy')}@{web.address}"
    flags = ["--http", "http://app.invalid/echo", "--until", "not keys", "--max-polls", 1]
    result = program.run("add", "--wait", "--json", *flags, env={"http_proxy": proxy})
    assert result.code == 124 and leaks(web.requests("/echo")[0].headers["Proxy-Authorization"])
    assert leaks(result.out + result.err + kept(program)) == []


BUG = """
import watchtui._core.verdicts.lifecycle

def judge(definition, memory, reading, now):
    raise KeyError(definition.target, reading.text)

watchtui._core.verdicts.lifecycle.judge = judge
"""


def test_a_crash_that_quotes_everything_shows_no_secret(program, web, configured):
    (program.folder / "sitecustomize.py").write_text(BUG)
    program.env["PYTHONPATH"] = str(program.folder)
    file = program.definition({**watches(web)[0], "timeout": 600})
    results = [program.run(*command, "-f", file) for command in (["wait"], ["check"], ["add", "--wait"])]
    assert all("internal error" in result.out + result.err for result in results)
    assert "Traceback" in kept(program)
    assert leaks("\n".join([kept(program), *(result.out + result.err for result in results)])) == []


def _arguments(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


URL = f"http://me:{secret('pass')}@localhost:1"
MISTAKES = {
    "a bad port": f"http: {URL}x",
    "a slash in the password": f"http: http://me:{secret('a/b')}@localhost",
    "an unknown key": f"http: {URL}\n{secret('pass')}: 1",
    "a missing space": f"http: {{url: {URL}, headers: {{Authorization:Bearer {secret('typed')}}}}}",
    "an open quote": f'http: "{URL}',
    "a condition": f'http: {URL}\nuntil: a >= "{secret("pass")}"',
    "a duration": f"http: {URL}\nevery: {secret('pass')}",
    "an argument": f"tool: lab.get\nargs: {{pasword: {secret('typed')}}}",
    "an extra URL": ["--tcp", "a:1", "extra", URL],
    "a header not quoted": ["--http", URL, "--header", "Authorization:", "Bearer", secret("typed")],
    "a misspelt flag": ["--http", URL, f"--heder=Authorization: Bearer {secret('typed')}"],
    "a URL for a file": ["-f", URL],
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_refusal_repeats_no_secret(program, configured, mistake):
    given = MISTAKES[mistake]
    flags = given if isinstance(given, list) else ["-f", program.definition(f"timeout: 1\n{given}")]
    result = program.run("wait", "--json", *flags)
    assert (result.code, leaks(result.out + result.err)) == (2, [])
