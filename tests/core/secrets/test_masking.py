import base64
import html
import json
import shlex
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.conditions import Scope
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.verdicts.explanation import recorded_text, show

SECRET = 'Kq7x/p@ss "w\\é+<&😀>Zr9v'
ESCAPES = {
    "plain": lambda text: text,
    "json": lambda text: json.dumps(text)[1:-1],
    "json from php": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "json from .net": lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("+", "\\u002B"),
    "json in json": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "url": quote,
    "form": quote_plus,
    "url in lower case": lambda text: quote(text, safe="").replace("%2F", "%2f"),
    "url in a url": lambda text: quote(quote(text)),
    "json in a url": lambda text: quote(json.dumps(text)[1:-1]),
    "a header read as latin-1": lambda text: ascii(text.encode().decode("latin-1"))[1:-1],
    "html": html.escape,
    "base64": lambda text: base64.b64encode(text.encode()).decode().rstrip("="),
}


def knowing(*secrets):
    mask = Mask()
    for secret in secrets:
        mask.add(secret)
    return mask


@pytest.mark.parametrize("others", [0, 500])
@pytest.mark.parametrize("escape", ESCAPES)
def test_a_secret_is_masked_however_it_is_echoed(escape, others):
    mask = knowing(SECRET, *(f"password-{number:04}" for number in range(others)))
    assert mask.text(f"bad login {ESCAPES[escape](SECRET)}!") == "bad login ***!"


def test_each_of_many_secrets_is_masked():
    secrets = ["p@$$w-1", *(f"password-{number:04}" for number in range(1000))]
    assert knowing(*secrets).text(" ".join([*secrets, "password-"])) == "*** " * 1001 + "password-"


@pytest.mark.parametrize("others", [0, 500])
@pytest.mark.parametrize("secret", ["q", "7x9", "7x9q2", "a$b"])
def test_a_short_secret_is_masked_as_a_whole_word(secret, others):
    mask = knowing(secret, "abcdef", *(f"{number:03}" for number in range(others)))
    apart = ["pin {}.", "mysql -p{} shop", "\x1b[1;31m{}\x1b[0m", '"one\\n{}"', "my%20{}"]
    assert [mask.text(text.format(secret)) for text in apart] == [text.format("***") for text in apart]
    assert mask.text(f"x{secret} {secret}x xabcdefx") == f"x{secret} {secret}x x***x"


def test_secrets_that_overlap_leave_nothing_of_either():
    assert knowing("abcdefgh", "ghijklmn").text("<abcdefghijklmn>") == "<***>"


def test_a_line_of_a_secret_is_secret():
    assert knowing("first line\nsecond line").text("at: second line") == "at: ***"


def test_a_typed_secret_is_known_by_its_parts():
    mask = Mask(["p%40ss", "Bearer abc123", "Basic " + base64.b64encode(b"me:hunter2").decode()])
    assert mask.text("p@ss abc123 hunter2 Bearer") == "*** *** *** Bearer"


@pytest.mark.parametrize(
    "text",
    [
        "psql postgres://me:<p@ss>@db/x",
        "redis://:<pw>@db",
        'https://me:<my "pass" word>@example.com/a',
        "git clone https://<ghp_0123456789abcdefghij>@example.com",
        "curl -H 'Authorization: Bearer <abc>' x",
        "PROXY-AUTHORIZATION: SSWS <00abcdefgh>",
        'log: {"authorization":["<0123456789>"]}',
    ],
)
def test_credentials_are_known_by_their_place(text):
    before, _, rest = text.partition("<")
    secret, _, after = rest.partition(">")
    assert Mask().text(before + secret + after) == f"{before}***{after}"
    assert TypedSecrets().conceal(before + secret + after) == f"{before}{{hidden.1}}{after}"


@pytest.mark.parametrize(
    "text",
    ["http://a:80/@me", "http://a:80?to=b@c", "ssh://me@db", "authorization token expired", "Authorization: denied"],
)
def test_what_only_looks_like_credentials_is_left(text):
    assert Mask().text(text) == text


@given(st.integers(0, 40), st.sampled_from(list(ESCAPES)), st.sampled_from([1, 2000]))
def test_no_cut_leaves_a_piece_of_a_secret(margin, escape, times):
    start = knowing(SECRET).start(
        "." * margin + ESCAPES[escape](SECRET) * times + "." * 20_000, 3000 if times > 1 else 30
    )
    assert set(start) <= set(".*…") and start.endswith("…")


def recorded(text, mask):
    return recorded_text(Scope(text, reachable=True), text, mask)


def test_json_stays_json_when_masked():
    text = r'{"abcdef": 1, "pin": 123456, "a": ["\u0061bcdef", true], "b": "x\", \"y", "c": "http:\/\/a:b@c"}'
    mask = Mask(["abcdef", "123456", "true", '", "b": '])
    masked = {"***": 1, "pin": "***", "a": ["***", True], "b": 'x", "y', "c": "http://a:***@c"}
    assert json.loads(recorded(text, mask)) == masked


def test_masking_does_not_push_json_over_the_limit():
    text = json.dumps(["abcdef", *[1] * 32_000], separators=(",", ":"))
    assert json.loads(recorded(text, knowing("abcdef"))) == ["***", *[1] * 32_000]


def test_a_reading_over_64_kb_is_cut_after_masking():
    kept = recorded("é" * 32_765 + SECRET + "." * 100, knowing(SECRET))
    assert kept == "é" * 32_765 + "***…"


def test_an_echoed_authorization_header_is_masked_though_nobody_knew_it():
    headers = {"Authorization": "Bearer abc", "authorization": ["Basic abc"]}
    assert "abc" not in recorded(json.dumps(headers), Mask())
    assert "abc" not in str(show([("headers", headers), ('poll["Authorization"]', "Bearer abc")], Mask()))


def test_typed_secrets_are_swapped_out_wherever_they_stand():
    headers = {"Authorization": "Bearer abc123", "X-Api-Key": 12345678, "X-Token": "{env.T}", "X-Token-Needed": True}
    keys = {"name": "hunter22 abc123", "http": {"url": "http://me:hunter22@a", "headers": headers}, "args": {"p": "pw"}}
    hidden = TypedSecrets()
    stored = hidden.conceal(keys, ["pw"])
    assert sorted(hidden.values.values()) == ["12345678", "Bearer abc123", "abc123", "hunter22", "pw"]
    assert not any(secret in json.dumps(stored) for secret in hidden.values.values())
    headers["X-Api-Key"] = "12345678"
    assert hidden.reveal(stored) == keys


def test_a_number_that_happens_to_equal_a_password_stays_a_number():
    hidden, keys = TypedSecrets(), {"url": "http://me:1@a", "body": {"n": 1}}
    assert hidden.reveal(hidden.conceal(keys)) == keys


def test_variables_that_hold_credentials_are_kept_with_the_typed_secrets():
    hidden = TypedSecrets(env={"A": "first-one", "B": "second-one", "C": "third-one"})
    keys = ["{env.A}", f"curl -H {shlex.quote('Authorization: Bearer $B')} $C"]
    assert hidden.conceal(keys) == keys
    assert list(hidden.values.values()) == ["first-one", "second-one"]


PIECES = [
    "http://a:",
    "@b",
    "hidden",
    "secret",
    "{secret.a}",
    "{",
    "}",
    " ",
    "Authorization: Bearer ",
    "abc123",
    "%2F",
    "/",
]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join)))
def test_what_was_concealed_is_revealed_exactly_even_if_concealed_twice(texts):
    hidden = TypedSecrets()
    assert hidden.reveal(hidden.conceal(hidden.conceal(texts, ["hidden"]))) == texts
