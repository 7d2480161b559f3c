import asyncio
import os

import pytest

from watchtui._core.errors import MissingSecret
from watchtui._home.config import Config, SecretSource
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets


@pytest.fixture
def secrets_from(tmp_path):
    def make(**sources):
        config = Config(secrets={name: SecretSource(*source) for name, source in sources.items()})
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TOKEN": "s3cr3t/+", "SLY": "{env.TOKEN}"}
        return Secrets(Environment(str(tmp_path), env), lambda: config)

    return make


@pytest.mark.parametrize(
    "source",
    [("value", "s3cr3t/+"), ("env", "TOKEN"), ("file", "~/token"), ("command", "echo $TOKEN; echo notes")],
)
async def test_a_secret_is_filled_in_as_it_is_and_masked_from_then_on(secrets_from, tmp_path, source):
    (tmp_path / "token").write_text("s3cr3t/+\r\n", "utf-8-sig")
    secrets = secrets_from(a=source)
    assert await secrets.fill("{secret.a} {poll.a}") == "s3cr3t/+ {poll.a}"
    assert secrets.mask.text("got s3cr3t/+") == "got ***"


async def test_a_value_is_not_filled_in_again(secrets_from):
    assert await secrets_from().fill("{env.SLY}") == "{env.TOKEN}"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (("env", "NONE"), "NONE was not set"),
        (("file", "none"), "No such file"),
        (("file", "/dev/zero"), "over the limit of 64 KB"),
        (("command", "yes"), "over the limit of 64 KB"),
        (("command", "true"), "is empty"),
        (("command", "echo $TOKEN; echo $TOKEN >&2; exit 3"), "its command exited with 3$"),
        (("command", r"printf 'abc\377def'"), "it is not text$"),
    ],
)
async def test_a_missing_secret_says_why_and_quotes_nothing(secrets_from, source, cause):
    with pytest.raises(MissingSecret, match=cause):
        await secrets_from(a=source).fill("{secret.a}")


async def test_an_unknown_secret_is_told_with_the_nearest(secrets_from):
    with pytest.raises(MissingSecret, match='did you mean "token"'):
        await secrets_from(token=("value", "a")).fill("{secret.tokn}")


async def test_a_command_is_asked_once_until_its_answer_is_forgotten(secrets_from):
    secrets = secrets_from(a=("command", "echo >> asked; grep -c '' asked"))
    assert await asyncio.gather(*(secrets.fill("{secret.a}") for _ in range(3))) == ["1"] * 3
    secrets.forget()
    assert await secrets.fill("{secret.a}") == "2"


async def test_a_hung_command_holds_up_no_other_secret(secrets_from):
    secrets = secrets_from(hung=("command", "sleep 60"), quick=("command", "echo a"))
    hung = asyncio.create_task(secrets.fill("{secret.hung}"))
    await asyncio.sleep(0)
    assert (await secrets.fill("{secret.quick}"), hung.done()) == ("a", False)
    hung.cancel()
    await asyncio.wait([hung])
