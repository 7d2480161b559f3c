"""Telling from the name of a variable, a flag or a field that its value is a secret."""

import re
from collections.abc import Mapping
from functools import lru_cache

from watchtui._core.text.lazy_regex import lazy_regex

# A name may end in one of these in the middle of a word, as PGPASSWORD does.
_ENDINGS = (
    *("token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey", "secret_key_base"),
    *("sshpass", "storepass", "keypass", "requirepass", "rediscli_auth"),
)
# These count only as a word of their own. Alone, PWD is the folder, and KEY can be anything.
_LAST_WORDS = ("_pass", "_pw", "_pwd", "_key")
# Keys that sort or name things.
_ORDINARY_KEY = lazy_regex(
    r"(?:\A|_)(?:sort|order|primary|foreign|unique|partition|shard|hash|range|index|group|lookup|cache|routing|object"
    r"|s3|row|project|issue|public|pub|hot)_key\Z"
)
# Under such a name too, a value of this length is a credential, as Azure's PRIMARY_KEY is.
_LONGEST_ORDINARY_KEY = 31
_SWITCHES = frozenset(("", "true", "false", "yes", "no", "on", "off", "0", "1", "null", "none"))
_PATH = lazy_regex(r"(?:~|\.\.?|/[\w.@-]+)/[\w.@+ /-]*|[\w./-]+\.(?:pem|key|crt|pub|p12|json|txt)")
# One in 64 of AWS's keys begins with a slash.
_BASE64 = lazy_regex(r"(?=.*[0-9+])(?=(?:[^A-Z]*[A-Z]){5})[A-Za-z0-9+/]{20,}=*")


@lru_cache(maxsize=4096)
def names_secret(name: str) -> bool:
    """Its last part says so, as in API_TOKEN, --db-password and clientSecret, but not MAX_TOKENS or BYPASS."""
    words = _words(name)
    return words.endswith((*_ENDINGS, *_LAST_WORDS)) or words in ("pass", "pw")


def names_ordinary_key(name: str) -> bool:
    return bool(_ORDINARY_KEY.search(_words(name)))


def is_switch(value: str) -> bool:
    """It is on, off or empty. To mask such a value would hide ordinary text, and protect nothing."""
    return value.strip().lower() in _SWITCHES


def holds_secret(name: str, value: str) -> bool:
    """The name says so, and the value is neither a switch nor a path."""
    if not names_secret(name) or is_switch(value) or (_PATH.fullmatch(value) and not _BASE64.fullmatch(value)):
        return False
    return len(value) > _LONGEST_ORDINARY_KEY or not names_ordinary_key(name)


def secret_variables(env: Mapping[str, str]) -> list[str]:
    """The values of the environment's secrets."""
    return [value for name, value in env.items() if holds_secret(name, value)]


def _words(name: str) -> str:
    """In lower case, with _ between the words."""
    if not (name.isupper() or name.islower()):
        name = re.sub(r"(?<=[a-z])(?=Key\Z|Pass\Z|Pwd\Z)", "_", name)
    return name.lower().replace("-", "_").replace(".", "_").lstrip("_")
