"""Valid inputs for the fuzzer to start from. Between them they use every key and function."""

from pathlib import Path

import watchtui

CONDITIONS = [
    'a == "x" and not b or c != null',
    "default(e.a, 0) >= d[0] > -1.5e3",
    'all(p.a == 1 for p in d if has(p)) or any(x in ["a", 2, true] for x in poll["d"])',
    'matches(lower(text), "a.*(b|\\d+){2,3}\\"")',
    'version(b) >= version("v7.10-rc1") and len(d) < 3',
    'changed(a) and unchanged(http.status) >= 30 and reachable and "a" not in captured.x',
    'http.headers["etag"] == args.a',
]
TEMPLATES = [
    "{poll.a} {poll.d.2.a} {poll.d.-1} {poll.e.b.c} {label} {nope}",
    "echo '{poll.f}' \"$(cat {poll.f})\" \\{poll.f} `echo {poll.a}` # {poll.a}",
    "cat <<EOF\n{poll.f}\nEOF\necho $(({poll.a} + 1)) ${poll.b}",
]
DURATIONS = ["90", "0.5", "500ms", "1h30m", "2 Hours", "1:30", "-1", "1e3", "1,5 d", "1 week, 2 days and 3 sec"]
# A value on the first line, and then a text to put it in. Each is also read as an `each`'s values.
VARIABLES = [
    "web{01..12}{a..c}, db{9..1..2},{x,y}\n@file,{v}",
    'it\'s "a" $(b) `c` \\\necho {v} \'{v}\' "$x{v}$(a `b {v}`)" ${v} $((1<<{v})) # {v}',
    "a b\nsudo ssh -p 22 h 2>&1 \"sh -c 'cat {v}'\" >{v}; cat <<-'E'\n{v}\nE\neval {v}",
    "4.2\na == {v} and b[{v}] > {v} or matches(text, \"^{v}+\\d\") and 'x{v}' in text",
    '{secret.s} {poll.x} {literal.brace}\n{"a": "{v}", "b": [{v}], "c": "{{v}} {env.{v}}"}',
    "x'\nSELECT {v}, interval '{v} days', E'\\'', $a$ $a$, \"b\" /* {v} */ -- {v}",
]
DEFINITIONS = [
    """\
name: deploy 4.2  # a comment
http:
  url: "https://me:hunter22@example.com:8443/{env.V}?a=b"
  method: post
  headers: {Authorization: Bearer abcdefgh, X-Token: "{secret.t}", Accept: 1.10}
  body: {a: [1, 010, no, null, ~, "x"], b: true}
  ok_codes: [2xx, 404]
  verify: no
  cert: [a.pem, b.pem]
until: version == "4.2.0"
fail_when: state in ["error"]
every: 5s
timeout: 30m
message: [{when: a, text: "{poll.a}"}, {text: b}]
""",
    """\
- &first {tcp: "[::1]:80", max_polls: 3, max_errors: off, max_cycles: 2, poll_timeout: 1, stable_for: 2}
- {<<: *first, notify: [a, b], origin: me, progress: off}
---
log: {path: a.log, from: end}
match: |
  ready (\\d+)
fail_match: 'FATAL'
capture: {port: 'on (\\d+)'}
on_done: {run: [echo, "{captured.port}"]}
on_fail: {tool: a.b, args: {x: 1}}
""",
    '{"command": {"run": ["a", "\\ud83d\\ude00"], "ssh": "h", "ok_codes": "0,1"},\r\n\t"fail_message": "x",\n'
    '"stages": [{"name": "a", "until": "a", "stable_for": 1}, {"match": "b"}]}',
    "- {file: '*.json'}\n- {process: 12}\n- {tool: a.b, args: {id: 7}, until: args.id}\n- command: curl http://a:b@c",
]
MANIFESTS = [
    *(preset.read_text() for preset in sorted(Path(watchtui.__file__).parent.glob("_connectors/presets/*.yaml"))),
    """\
id: appliance
settings: {sites: {type: instances, fields: {host: string, password: {type: secret, required: yes}}}}
http: {verify_tls: false}
tools:
  upgrade:
    destructive: true
    parameters: {image: {type: string, default: a, url_encoding: none}}
    ssh:
      commands: ["install {args.image}"]
      auto_answer: [{match: 'y/N', send: y}]
      capture: {build: 'build (\\d+)'}
      done_when: rebooting
      timeout_sec: 30
    async: {poll: version, done_match: {path: build, equals: "{result.captured.build}"}}
""",
]
