"""A seeded property: a secret of any shape, in any place that takes one, reaches its program and nothing else."""

import json
import random
import shlex
from urllib.parse import quote

import pytest

from tests.hostile.test_secrets import assistants_view, kept
from tests.support.waiting import eventually

# Every secret has these at its ends. No escaping changes them, so even a part of one is found.
BEGINS, ENDS = "Zq9x", "x9qZ"
# It notes what it was given, and then prints all of that in a way that no rule of place would find.
TELLTALE = """#!/bin/sh
{ for word; do printf '%s\\n' "${word#*[=:]}"; done; printenv DB_PASSWORD API_TOKEN; } | sed 's/^-p//' | tee -a got
exit 1
"""
COMMANDS = [
    "tell --password={}",
    "tell --token {}",
    "env DB_PASSWORD={} tell",
    "curl -u me:{}",
    "mysql -p{}",
]


def places(web):
    """Each takes a command, and gives a definition."""
    url = web.script("/up", "up")
    return [
        lambda run: {"exec": run, "fail_message": "{poll._raw}"},
        lambda run: {"serve": run, "contains": "never"},
        lambda run: {"stream": run, "contains": "never", "fail_match": "^.+$"},
        lambda run: {"command": run, "max_polls": 1},
        lambda run: {"steps": [{"http": url}, {"all": [{"exec": run}]}]},
        lambda run: {"each": {"n": ["a", "b"]}, "steps": [{"exec": "echo {n}"}, {"exec": run}]},
        lambda run: {"steps": [{"exec": "false", "undo": {"exec": run}, "cleanup": [{"exec": run}]}]},
        lambda run: {"http": url, "on_done": {"run": run if isinstance(run, list) else ["sh", "-c", run]}},
    ]


def requests(web, secret):
    url = web.script(
        "/echo", lambda request: {"all": [request.target, request.body.decode(), *request.headers.values()]}
    )
    targets = [
        f"{url}?token={quote(secret(), safe='')}&sig={quote(secret(), safe='')}",
        url.replace("//", f"//me:{quote(secret(), safe='')}@"),
        {"url": url, "headers": {"X-Api-Key": secret()}},
        {"url": url, "method": "POST", "body": {"login": {"password": secret()}}},
    ]
    watches = [{"http": target, "until": "len(all) > 0", "message": "{poll.all}"} for target in targets]
    for kind in ("postgres", "mysql", "redis"):
        watches.append({kind: f"{kind}://me:{quote(secret(), safe='')}@127.0.0.1:1", "max_polls": 1})
    return watches


@pytest.mark.parametrize("seed", [1, 2])
def test_a_secret_in_any_place_is_not_shown_sent_stored_or_saved(program, web, seed):
    chance, given = random.Random(seed), []

    def secret():
        middle = chance.choices("abc123 '\"\\$&;|(<#*%+/", k=chance.choice([1, 1, 4, 12]))
        return BEGINS + "".join(middle) + ENDS

    def command():
        given.append(secret())
        argv = [word.format(given[-1]) for word in chance.choice(COMMANDS).split()]
        return chance.choice([argv, shlex.join(argv), ["sh", "-c", shlex.join(argv)]])

    (programs := program.folder / "bin").mkdir()
    for name in ("tell", "curl", "mysql"):
        (programs / name).write_text(TELLTALE)
        (programs / name).chmod(0o755)
    program.env |= {"PATH": f"{programs}:{program.env['PATH']}", "API_TOKEN": secret()}
    program.config(channels={"chat": web.script("/chat", "ok").replace("http", "json", 1)}, notify=["chat"])
    watches = [*(place(command()) for place in places(web)), *requests(web, secret)]
    file = program.definition([{"timeout": "2m", **watch} for watch in watches])

    added = program.run("add", "--wait", "--json", "-f", file, seconds=120)
    assert len(added.records) == len(watches), added
    eventually(lambda: len(web.requests("/chat")) >= len(watches) and program.runner() is None, 30)
    assert {*given, program.env["API_TOKEN"]} <= set((program.folder / "got").read_text().splitlines())

    ids = sorted(record["id"] for record in added.records)
    commands = [["list"], ["list", "--json"], ["events"], ["report"], ["add", "-f", file, "--every", "never"]]
    commands += [["show", number] for number in ids[:8]] + [["output", number] for number in ids[:3]]
    commands += [["save", number, f"saved{number}"] for number in (*ids[:8:2], *ids[8:12])]
    commands += [["add", "--dry-run", "-f", file], ["retry", ids[4], "--dry-run"], ["retry", ids[0], "--wait"]]
    results = [added, *(program.run(*each) for each in commands)]
    results.append(program.run("wait", "-f", program.definition({"timeout": "2m", "all": watches[:3]})))
    assert "***" in results[-1].err and all(result.code != 2 for result in results[6:])
    eventually(lambda: program.runner() is None, 30)
    files = [path for path in program.home.rglob("*") if path.is_file() and "surroundings" not in path.parts]
    outputs = {
        "printed": "\n".join(result.out + result.err for result in results),
        "sent": "\n".join(json.loads(request.body)["message"] for request in web.requests("/chat")),
        "assistant": assistants_view(program),
        "kept": kept(program) + "\n".join(path.read_text("latin-1") for path in files),
    }
    assert all("***" in text for text in outputs.values()) and len(list(program.home.glob("watches/*"))) == 8
    for name, text in outputs.items():
        assert [(name, line[:300]) for line in text.splitlines() if BEGINS in line or ENDS in line] == []


def test_a_secret_is_in_no_question_note_or_value_of_a_step(program):
    program.env["API_TOKEN"] = secret = f"{BEGINS}1{ENDS}"
    steps = [
        {"approve": f"Log in with {secret}?"},
        {"name": "login", "exec": "echo got $API_TOKEN", "capture": {"token": r"got (\S+)"}},
        {"exec": ["touch", "{steps.login.captured.token}"]},
    ]
    group = program.add(steps=steps, timeout="2m")
    eventually(lambda: program.record("status")["approvals"])
    results = [program.run("approve", group, "--note", f"used {secret}"), program.run("note", group, secret)]
    results += [program.run("wait", "--id", group), program.run("show", group), program.run("list", "--json")]
    assert [each["reason"] for each in program.show(group)["members"]] == [None, None, "not-run"]
    assert BEGINS not in "".join(result.out + result.err for result in results) + kept(program)
