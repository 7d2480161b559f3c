"""Commands that follow a log, but first print some of what it already holds."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple


class Follower(NamedTuple):
    """How one program is told to follow, and how much history to print."""

    # The flags that make it follow. With none, it always does.
    follows: str
    limits_history: str
    # The one-letter flags that take a value, which in `-unginx` is the rest of the word.
    letters_with_value: str
    # What to add for new lines only.
    remedy: str
    subcommand: str | None = None


_DOCKER = Follower("-f --follow", "-n --tail --since", "n", "--tail=0", "logs")
_KUBECTL = Follower("-f --follow", "--tail --since --since-time", "clnsv", "--tail=0", "logs")
_TAIL = Follower("-f -F --follow", "-n -c --lines --bytes", "ncs", "-n0")
_JOURNAL_LIMITS = "-n -S -c --lines --since --cursor --after-cursor --cursor-file --no-tail"
_FOLLOWERS = {
    **dict.fromkeys(("docker", "docker-compose", "nerdctl", "crictl"), _DOCKER),
    # podman's -n prints names.
    **dict.fromkeys(
        ("podman", "podman-compose"), _DOCKER._replace(limits_history="--tail --since", letters_with_value="")
    ),
    **dict.fromkeys(("kubectl", "oc"), _KUBECTL),
    **dict.fromkeys(("tail", "gtail"), _TAIL),
    "journalctl": Follower("-f --follow", _JOURNAL_LIMITS, "DFMSTUcginoptu", "-n0"),
    "dmesg": Follower("-w --follow", "--since", "Fflns", "-W in place of -w"),
    "stern": Follower("", "-s --since --tail", "Eceilnos", "--tail=0"),
}
# These run a command that is among their arguments.
_WRAPPERS = (
    "sudo doas su runuser env nice ionice nohup setsid stdbuf unbuffer timeout time exec command xargs chroot nsenter "
    "busybox ssh autossh sshpass vagrant gcloud sh bash dash zsh docker docker-compose podman podman-compose nerdctl "
    "kubectl oc lxc incus k3s k0s microk8s microk8s.kubectl minikube if then else elif while until do { !"
)
_MOST_LAYERS = 4


def history_in(run: str | Sequence[str]) -> tuple[str, str] | None:
    """The first command in this shell text or argv that prints history without saying how much, and its remedy."""
    return next(_unlimited(run, _MOST_LAYERS), None)


def _unlimited(run: str | Sequence[str], layers: int) -> Iterator[tuple[str, str]]:
    for words in _commands(run) if isinstance(run, str) else [run]:
        is_wrapped = False
        for index, word in enumerate(words):
            name = posixpath.basename(word)
            # `-u tail` may name a user, so a wrapper's other words are tried as well.
            if (follower := _FOLLOWERS.get(name)) and _prints_history(follower, words[index + 1 :]):
                yield f"{name} {follower.subcommand or ''}".strip(), follower.remedy
            if is_wrapped and layers and " " in word:
                yield from _unlimited(word, layers - 1)
            is_wrapped = is_wrapped or name in _WRAPPERS.split()
            if (follower and follower.subcommand is None) or not (is_wrapped or re.match(r"\w+=", word)):
                break


def _commands(script: str) -> list[list[str]]:
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # an unclosed quote, as in a comment
        words = script.split()
    runs = groupby(words, lambda word: bool(re.fullmatch(r"[();|&\n]+", word)))
    return [list(command) for is_separator, command in runs if not is_separator]


def _prints_history(follower: Follower, arguments: Sequence[str]) -> bool:
    if follower.subcommand:
        if follower.subcommand not in arguments:
            return False
        # Before the subcommand, -f names a compose file. After `exec`, the words are another program's.
        at = arguments.index(follower.subcommand)
        if {"exec", "run"} & set(arguments[:at]):
            return False
        arguments = arguments[at + 1 :]
    flags = set(_flags(arguments, follower.letters_with_value))
    has_count = follower is _TAIL and any(re.match(r"[-+][0-9]", word) for word in arguments)
    follows = not follower.follows or not flags.isdisjoint(follower.follows.split())
    return follows and not has_count and flags.isdisjoint(follower.limits_history.split())


def _flags(arguments: Sequence[str], letters_with_value: str) -> Iterator[str]:
    for word in arguments:
        if word.startswith("--") and not word.endswith("=false"):
            yield word.partition("=")[0]
        elif re.match(r"-\w", word) and not word.endswith("=false"):
            for letter in word[1:].partition("=")[0]:
                yield f"-{letter}"
                if letter in letters_with_value:
                    break
