"""Manifests, and the requests and commands that their tools make."""

import json
import os
from urllib.parse import parse_qsl

import pytest

from tests.support.bench import outcome
from tests.support.web import Reply
from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.manifest.model import FACTS
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal

SETTINGS = {"base_url": {"type": "string", "required": True}, "token": {"type": "secret"}}


@pytest.fixture
def lab(bench, web):
    """Installs a connector whose one tool is `lab.look`."""
    bench.configure(connectors={"lab": {"base_url": web.base, "token": "{secret.lab}"}}, secrets={"lab": "token-123"})
    web.script("/", {"ok": True})

    def install(request=None, **tool):
        if request is not None:
            tool["request"] = {"url": "{settings.base_url}/", **request}
        bench.install({"id": "lab", "settings": SETTINGS, "tools": {"look": {"watch": {"until": "ok"}, **tool}}})

    return install


def test_every_bundled_tool_is_usable_and_only_the_trigger_is_unsafe(bench):
    tools = load_catalog(bench.home).tools
    assert [name for name, tool in tools.items() if not tool.is_safe(bench.config)] == ["jenkins.trigger_build"]
    for name, tool in tools.items():
        if not tool.destructive:
            defaults = AddContext(tool.preset, FACTS.get(tool.protocol))
            assert define({"tool": name, "timeout": 1}, defaults).progress


def test_a_broken_manifest_disables_only_itself_and_the_bundled_one_that_it_replaces(bench):
    path = bench.install("id: jenkins\ntools: 3", "mine.yml")
    bench.install("id: gitlab\ntools: {own: {command: [id]}, bad: {request: {}}, page: {script: x}}", "a/manifest.yaml")
    catalog = load_catalog(bench.home)
    assert list(catalog.broken) == [path]
    assert {"gitlab.own", "github.run"} <= catalog.tools.keys()
    assert not {"gitlab.pipeline", "jenkins.get_build"} & catalog.tools.keys()
    assert '"url" is missing' in catalog.find("gitlab.bad").unsupported
    assert "browser" in catalog.find("gitlab.page").unsupported
    with pytest.raises(Refusal, match=r"mine\.yml must be mended first: line 2"):
        catalog.find("jenkins.get_build")


def test_a_manifest_is_parsed_again_only_when_it_has_changed(bench, lab):
    lab({})
    first = load_catalog(bench.home).find("lab.look")
    assert load_catalog(bench.home).find("lab.look") is first
    lab({}, destructive=True)
    assert load_catalog(bench.home).find("lab.look").destructive


@pytest.mark.parametrize(
    ("tool", "args", "words"),
    [
        ("lap.look", {}, 'did you mean "lab"'),
        ("lab.lok", {}, 'did you mean "lab.look"'),
        ("lab.look", {}, 'needs the argument "count"'),
        ("lab.look", {"cuont": 1}, 'did you mean "count"'),
        ("lab.look", {"count": "many"}, 'must be a number, not "many"'),
        ("lab.look", {"count": [1]}, "must be a single value"),
        ("lab.look", {"count": 1, "deep": "maybe"}, "must be true or false"),
        *[("lab.look", {"count": 1, "path": path}, 'without ".."') for path in ("a/../b", "%2e%2E/b", "a?b", "a#b")],
        ("argocd.app", {"name": "a"}, r"add connectors: \{argocd: \{base_url: ...\}\}"),
        ("jenkins.trigger_build", {"job_path": "a"}, "never polled"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(bench, lab, tool, args, words):
    count = {"type": "number", "required": True}
    lab({}, parameters={"count": count, "deep": {"type": "boolean"}, "path": {"url_encoding": "none"}})
    with pytest.raises(Refusal, match=words):
        bench.admit({"tool": tool, "args": args, "timeout": 1})


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"base_url": "ci.example.com"}, "starts with http"), ({"base_url": "http://a", "tokn": "x"}, 'mean "token"')],
)
def test_a_slip_in_the_settings_is_refused(bench, settings, words):
    bench.configure(connectors={"argocd": settings})
    with pytest.raises(Refusal, match=words):
        bench.admit({"tool": "argocd.app", "args": {"name": "a"}, "timeout": 1})


def test_read_only_allows_only_tools_that_look_or_are_listed(bench, lab, web):
    lab({"method": "POST"})
    settings = {"read_only": True, "connectors": {"lab": {"base_url": web.base}}}
    bench.configure(**settings)
    with pytest.raises(Refusal, match="list it under pollable"):
        bench.admit({"tool": "lab.look", "timeout": 1})
    bench.configure(**settings, pollable=["lab.look"])
    assert bench.admit({"tool": "lab.look", "timeout": 1}).watches


async def test_a_tool_that_has_become_destructive_is_polled_no_more(bench, lab, web):
    lab({})
    web.script("/", lambda request: lab({}, destructive=True) or {"ok": False})
    watch = await bench.watch("lab.look", 3)
    assert "never polled" in watch.error
    assert len(web.requests()) == 1


def test_a_tool_s_own_time_limit_is_the_poll_s(bench, lab):
    dialogue = {"commands": ["show"], "timeout_sec": "{args.limit}"}
    for tool in ({"request": {}, "timeout_ms": 45000}, {"ssh": dialogue, "parameters": {"limit": {"default": 45}}}):
        lab(**tool)
        assert bench.admit({"tool": "lab.look", "timeout": 1}).watches[0].definition.poll_timeout == 45


@pytest.mark.parametrize(
    ("url", "value", "target"),
    [
        ("/a/{args.x}/b", "c/d?e#f %", "/a/c%2Fd%3Fe%23f%20%25/b"),
        ("/a/{args.x}/b", "..", "/a/%2E%2E/b"),
        ("/a?x={args.x}&y=1", "1&y=2", "/a?x=1%26y%3D2&y=1"),
        ("/a/{args.path}/b", "/c d/e@f/", "/a/c%20d/e%40f/b"),
        ("/a/{args.path}/b", "", "/a/b"),
    ],
)
async def test_an_argument_stays_in_its_place_in_the_url(bench, lab, web, url, value, target):
    lab({"url": "{settings.base_url}" + url}, parameters={"x": {}, "path": {"url_encoding": "none"}})
    await bench.call("lab.look", **{"x" if "args.x" in url else "path": value})
    assert [request.target for request in web.requests()] == [target]


async def test_an_argument_can_not_lengthen_the_server_s_name(bench, lab):
    lab({"url": "{settings.base_url}{args.path}"}, parameters={"path": {"url_encoding": "none"}})
    with pytest.raises(Refusal, match="change the server"):
        await bench.call("lab.look", path="000000/x")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"n": "{args.n}", "s": "<{args.s}>", "u": "{args.u}", "k": 1}, {"n": 2, "s": '<a"b>', "k": 1}),
        ('{"n": {args.n}, "s": "{args.s}"}', {"n": 2, "s": 'a"b'}),
        ("{args.j}", {"a": [1]}),
    ],
)
async def test_a_body_is_json_in_which_values_keep_their_types(bench, lab, web, body, expected):
    lab({"method": "POST", "body": body}, parameters={"n": {"type": "number"}, "s": {}, "u": {}, "j": {"type": "json"}})
    await bench.call("lab.look", n="2", s='a"b', j='{"a": [1]}')
    [request] = web.requests()
    assert (request.json(), request.headers["Content-Type"]) == (expected, "application/json")


async def test_a_secret_setting_is_sent_and_masked_when_it_comes_back(bench, lab, web):
    lab({"headers": {"X-Key": "{settings.token}"}})
    web.script("/", lambda request: {"echo": request.headers["X-Key"]})
    assert (await bench.call("lab.look")).result == {"echo": "***"}
    assert web.requests()[0].headers["X-Key"] == "token-123"


async def test_a_reference_is_filled_in_for_the_user_and_not_for_an_assistant(bench, lab, web):
    lab({"query": {"x": "{args.x}"}})
    await bench.watch("lab.look", x="{secret.lab}")
    await bench.run({"poll": "lab.look", "poll_args": {"x": "{secret.lab}"}, "done_path": "ok"})
    assert [request.query["x"] for request in web.requests()] == ["token-123", "{secret.lab}"]


async def test_a_typed_password_is_used_but_not_stored(bench, lab, web):
    lab({"query": {"p": "{args.password}"}})
    keys = {"tool": "lab.look", "args": {"password": "hunter2!"}, "timeout": 9}
    [admitted] = bench.admit(keys).watches
    assert "hunter2" not in repr((admitted.keys, admitted.add_context))
    await bench.run(keys)
    assert web.requests()[0].query == {"p": "hunter2!"}


async def test_a_command_gets_each_argument_whole_and_secrets_by_environment(bench, lab):
    script = 'printf \'{"ok": true, "seen": "%s|%s|%s"}\' {args.x} "$1" "${#KEY}"'
    lab(command=["/bin/sh", "-c", script, "sh", "{args.x}"], env={"KEY": "{settings.token}"})
    watch = await bench.watch("lab.look", x="a b; touch c")
    assert json.loads(watch.last)["seen"] == "a b; touch c|a b; touch c|9"
    assert not os.path.exists(bench.folder / "c")


async def test_a_secret_never_enters_a_command_line(bench, lab):
    lab(command=["/bin/echo", "{settings.token}"])
    with pytest.raises(Refusal, match="pass it under env"):
        await bench.watch("lab.look")
    lab(command=["/bin/echo", "{args.x}"])
    watch = await bench.watch("lab.look", x="{secret.lab}")
    assert outcome(watch) == "unreadable"
    assert "pass it under env" in watch.error


FOR_FORGE = """
    id: farm
    icon: 🚜
    version: 0.3.1
    kanban: {cards: [{title: "Barns", mode: task}]}   # of no use here
    test: {request: {url: "{settings.base_url}/ping"}, ok_template: "Hello {{who}}"}
    http:
      verify_tls: false
    settings:
      sites:
        type: instances
        required: true
        fields:
          name: {type: string, required: true}
          base_url: {type: string, label: Address, required: true}
          username: {type: string}
          key: {type: string, secret: true}
          default_barn: {type: string}
          extras: {type: instances, fields: {name: {type: string}, value: {type: string}}}
    auth: {type: basic, username: '{settings.username}', password: '{settings.key}'}
    tools:
      # ─── Barns ───
      feed:
        protocol: http
        destructive: true
        parameters:
          barn:   { type: string, url_encoding: none, default: "" }
          method: { type: string, default: "POST" }
          menu:   { type: json, default: {} }
          pages:  { type: number, default: 0 }
        request:
          method: "{args.method}"
          url: '{settings.base_url}/{args.barn}/feed?tree=a[b]&pages={args.pages}'
          body_form: '{args.menu}'
          body_form_inject_from: 'extras'
          capture_response_headers: [set-cookie]
        returns: '{ fed: number }'
"""


async def test_a_manifest_for_forge_works_with_instances_fallbacks_and_injected_fields(bench, secure_web):
    bench.install(FOR_FORGE, "farm/manifest.yaml")
    with pytest.raises(Refusal, match=r"needs an instance; .*sites: \[\{name: ..., base_url: ...\}\]"):
        await bench.call("farm.feed")
    north = {
        "name": "north",
        "base_url": secure_web.url("/n"),
        "username": "u",
        "key": "key-456",
        "default_barn": "a/b",
    }
    south = {"name": "south", "base_url": secure_web.url("/s"), "extras": [{"name": "PIN", "value": "pin-789"}]}
    bench.configure(connectors={"farm": {"sites": [north, south]}})
    await bench.call("farm.feed", menu={"hay": 2})
    await bench.call("farm.feed", instance="south", method="put")
    assert [
        (each.method, each.target, "Authorization" in each.headers, parse_qsl(each.body.decode()))
        for each in secure_web.requests()
    ] == [
        ("POST", "/n/a/b/feed?tree=a[b]&pages=0", True, [("hay", "2")]),
        ("PUT", "/s/feed?tree=a[b]&pages=0", False, [("PIN", "pin-789")]),
    ]
    with pytest.raises(Refusal, match='did you mean "south"'):
        await bench.call("farm.feed", instance="suoth")


def test_a_replaced_tool_is_refused_with_the_file_that_replaces_it(bench):
    bench.install("id: gitlab\ntools: {own: {command: [id]}}", "mine.yaml")
    with pytest.raises(Refusal, match=r"gitlab\.pipeline needs the bundled .*mine\.yaml replaces"):
        load_catalog(bench.home).find("gitlab.pipeline")


async def test_a_file_s_path_keeps_its_slashes_and_nothing_else(bench, web, lab):
    lab({"url": "{settings.base_url}/files/{args.file}"}, parameters={"file": {"url_encoding": "path_segments"}})
    await bench.call("lab.look", file="out/run #2/100%25?.txt")
    assert [request.target for request in web.requests()] == ["/files/out/run%20%232/100%2525%3F.txt"]
    with pytest.raises(Refusal, match="must be a path without"):
        await bench.call("lab.look", file="out/../../admin")


async def test_a_number_may_be_a_word_that_its_description_quotes(bench, web, lab):
    number = {"type": "number", "description": 'The edition, or "newest"'}
    lab({"url": "{settings.base_url}/{args.edition}"}, parameters={"edition": number})
    await bench.call("lab.look", edition="newest")
    assert [request.target for request in web.requests()] == ["/newest"]
    with pytest.raises(Refusal, match="must be a number"):
        await bench.call("lab.look", edition="edition")


async def test_captured_headers_join_the_result(bench, web, lab):
    lab({"capture_response_headers": ["X-Ticket", "x-absent"]})
    web.script("/", Reply({"ok": True}, headers={"x-ticket": "t-41"}))
    assert (await bench.call("lab.look")).result == {"ok": True, "X-Ticket": "t-41"}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("{args.url}", True),
        ("{args.scheme}://localhost/", True),
        ("http://{args.host}/", True),
        ("http://localhost:{args.port}/", True),
        ("http://{settings.host}{args.path}", True),
        ("{settings.scheme}://{args.host}/", True),
        ("{settings.base_url}:{args.port}/", True),
        ("{settings.base_url}{args.path}", False),
        ("{settings.base_url}/devices/{args.host}", False),
        ("{settings.base_url}?probe=http://{args.host}", False),
        ("http://localhost/{args.path}", False),
    ],
)
def test_a_tool_knows_whether_an_argument_names_its_server(bench, lab, url, expected):
    lab(requests=[{"url": "{settings.base_url}/"}, {"url": url}])
    assert load_catalog(bench.home).find("lab.look").takes_server_from_arguments is expected


@pytest.mark.parametrize(
    ("tool", "args", "argument", "advice"),
    [
        ("jenkins.get_build", {"build_number": 1}, "job_path", "give it as job_path=VALUE"),
        ("jenkins.get_build", {"job_path": "app", "build_number": "x"}, "build_number", None),
        ("jenkins.get_build", {"job_pth": "app"}, "job_pth", None),
        ("jenkins.get_build", {"job_path": "app", "build_number": 1, "base_url": "ci"}, "base_url", None),
    ],
)
def test_a_refusal_names_its_argument_and_keeps_command_line_advice_apart(bench, tool, args, argument, advice):
    bench.configure(connectors={"jenkins": {"base_url": "http://127.0.0.1:1"}})
    with pytest.raises(Refusal) as caught:
        bench.admit({"tool": tool, "args": args, "timeout": 1})
    refusal = caught.value
    assert (refusal.argument, refusal.flag_advice) == (argument, advice)
    assert "=VALUE" not in refusal.problem
    assert str(refusal).endswith(f"; {advice}" if advice else refusal.problem)
