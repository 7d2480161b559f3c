from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from watchtui._core.errors import Refusal
from watchtui._home.config import Config, LiveConfig, SecretSource, load_config
from watchtui._home.paths import Home

FULL = """\
default_timeout: 1h
max_active: 50
keep: Forever
read_only: yes
pollable: [nac.get_version]
theme: nord
channels: {ops: "tgram://{secret.bot}/12345"}
notify: ops, me
secrets: {bot: {command: pass show bot}, ci: {file: ~/.ci}, pin: 0123456}
connectors: {jenkins: {user: no, token: 1.10}}
"""
READ = Config(
    default_timeout=3600,
    max_active=50,
    keep=None,
    read_only=True,
    pollable=("nac.get_version",),
    theme="nord",
    channels={"ops": "tgram://{secret.bot}/12345"},
    notify=("ops", "me"),
    secrets={
        "bot": SecretSource("command", "pass show bot"),
        "ci": SecretSource("file", "~/.ci"),
        "pin": SecretSource("value", "0123456"),
    },
    connectors={"jenkins": {"user": "no", "token": "1.10"}},
)


def saved(text, name="config.yaml", encoding="utf-8"):
    home = Home.find()
    Path(home.config, name).write_text(text, encoding)
    return home


def test_nothing_has_to_be_configured():
    config = load_config(Home.find())
    assert (config.default_timeout, config.max_active, config.keep, config.read_only) == (None, 1000, 30 * 86400, False)
    assert load_config(saved("# to do\nkeep:\n")) == config


@pytest.mark.parametrize(
    ("name", "encoding"), [("config.yaml", "utf-8"), ("config.yml", "utf-8-sig"), ("config.YAML", "utf-16")]
)
def test_every_key_is_read_however_the_file_was_saved(name, encoding):
    assert load_config(saved(FULL.replace("\n", "\r\n"), name, encoding)) == READ


def test_printing_a_config_shows_no_secret():
    assert not any(secret in repr(READ) for secret in ("0123456", "tgram", "1.10"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("keep: 1d\nreadonly: true", 'line 2: unknown key "readonly"; did you mean "read_only"?'),
        ("read_only: maybe", "line 1: read_only: must be true or false"),
        ("secrets:\n  a: {file: a, command: b}", "line 2: secrets.a: give one of command, file or env"),
        ("keep: 1d\n---\nkeep: 2d", "only one YAML document"),
        ("- keep", "expected keys and values"),
    ],
)
def test_a_refusal_names_the_file_and_the_place(text, message):
    with pytest.raises(Refusal) as refusal:
        load_config(saved(text))
    assert f"config.yaml: {message}" in str(refusal.value)


def test_the_last_good_config_holds_while_the_file_is_broken():
    config = LiveConfig(saved("max_active: 1"))
    seen = []
    for text in ("max_active: 1", "max_active: [", "max_active: 333"):
        saved(text)
        seen.append(config().max_active)
    assert seen == [1, 1, 333]


KEYS = st.sampled_from([line.partition(":")[0] for line in FULL.splitlines()] + ["keys", "bell"])
VALUES = st.recursive(
    st.sampled_from(["", "1", "off", "a", "'{env.A}'", "~"]),
    lambda inner: st.builds(str.format, st.sampled_from(["[{}]", "{{a: {}}}", "{{command: {}}}"]), inner),
)


@settings(suppress_health_check=list(HealthCheck))
@given(KEYS, VALUES)
def test_any_value_is_read_or_refused(key, value):
    with suppress(Refusal):
        assert isinstance(load_config(saved(f"{key}: {value}")), Config)
