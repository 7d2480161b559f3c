"""The `command` kind of target: a command that is run at each poll."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import OK_CODES, SSH, code_list, literal, ssh_host
from watchtui._core.parsing.fields import Fields, listed, text, whole

# Typed before a target, this says that it is a command.
PROMPT = "$ "


class CommandSpec(NamedTuple):
    """A command, where it runs, and the exit codes that count as an answer."""

    # Shell text, or argv.
    run: str | tuple[str, ...]
    ok_codes: frozenset[int] = frozenset({0})
    ssh: str | None = None


def _parse(fields: Fields) -> CommandSpec:
    return CommandSpec(
        run=fields.need("run", lambda node: argv(node) if isinstance(node, list | tuple) else literal(node)),
        ok_codes=fields.get("ok_codes", exit_codes, frozenset({0})),
        ssh=fields.get("ssh", ssh_host),
    )


def argv(node: object) -> tuple[str, ...]:
    if not isinstance(node, list | tuple) or not node or not text(node[0]):
        raise Refusal("expected a list of the program and its arguments, as in [systemctl, restart, app]")
    return listed(text)(node)


def exit_codes(node: object) -> frozenset[int]:
    return frozenset(whole(code, 0, 255) for code in code_list(node))


def as_shell_text(run: str | tuple[str, ...]) -> str:
    return run if isinstance(run, str) else shlex.join(run)


def in_one_line(run: str | tuple[str, ...]) -> str:
    """For people to read. Nothing is escaped, which would double the quotes, and hide a secret from its mask."""
    words = [run] if isinstance(run, str) else [f'"{each}"' if "'" in each else shlex.quote(each) for each in run]
    return " ".join(" ".join(words).split())


def _refusals(spec: CommandSpec, keys: Mapping[str, Any]) -> Iterator[str]:
    if not isinstance(spec.run, str) or "!" not in spec.run or keys.keys() & {"until", "match", "contains", "stages"}:
        return
    from watchtui._core.text.strict_shell import negates_a_program

    if negates_a_program(spec.run):
        yield (
            '"!" makes any error a success, such as a typo or an expired login; leave it out and name the answer, '
            "as in until: '\"NotFound\" in command.stderr', or accept any error with until: command.exit_code == 0"
        )


KIND = Kind(
    name="command",
    noun="a command",
    metavar="TEXT",
    help="Watch a shell command.",
    example="$ kubectl get job etl -o json",
    spec=CommandSpec,
    parse=_parse,
    describe=lambda spec: (f"{spec.ssh}: " if spec.ssh else "") + in_one_line(spec.run),
    reader="watchtui._targets.readers:open_command",
    host=lambda spec: spec.ssh or "",
    main_key="run",
    options=(OK_CODES._replace(placeholder="0"), SSH),
    facts=("exit_code", "stderr"),
    until="command.exit_code == 0",
    refusals=_refusals,
    every=5,
    normalise=lambda typed: typed.removeprefix(PROMPT).lstrip(),
    side_effect=lambda spec: "This runs as a command",
    common_keys=("ssh",),
)
