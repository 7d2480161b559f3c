"""Rows: finding the last line of a large log."""

import json
import random
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.meters import peak_megabytes
from tests.benchmark.trial import Argv, Trial

_ROUNDS = 3
_LAST_LINE = "2026-01-05 09:30:00.120 FATAL Started Shop in 12 s as job 123456789012, then ran Out of memory\n"
_LAST_JSON_LINE = '{"time": "2026-01-05T09:30:00.120Z", "level": "info", "msg": "finished"}\n'
# Each pattern with grep's flag for it, the limit and the aim.
_PATTERNS = [
    ("Started .* in [0-9]+", "-E", 1.2, 0.7),
    ("ERROR|FATAL", "-E", 5, 2),
    ("(?i)out of memory", "-iE", 5, 2),
    ("[0-9]{12}", "-E", 5, 2),
    # These hold no rare word and no long run.
    ("status=5[0-9]{2}|in [0-9]+ s", "-P", 3, 1),
    (r"(?<![a-z])[A-Z][a-z]+\s[A-Z]", "-P", 3, 1),
]


def scan(trial: Trial) -> Iterator[Figure]:
    large = _write_log(trial.folder / "large.log", 1000, _text_line, _LAST_LINE)
    for pattern, flag, limit, aim in _PATTERNS:
        grep = [flag, pattern.removeprefix("(?i)")]
        yield _beside_grep(trial, large, "1 GB log", ["--match", pattern], grep, limit, aim)
    small = _write_log(trial.folder / "small.log", 100, _text_line, _LAST_LINE)
    at_large, at_small = (_peak(trial, _wait(log, ["--match", "ERROR|FATAL"])) for log in (large, small))
    yield Figure("1 GB log: memory", at_large, "MB", Peer("on 100 MB:", at_small), 1.1)
    _write_log(large, 1000, _json_line, _LAST_JSON_LINE)
    until, grep = ["--until", 'msg == "finished"'], ["-P", r'"msg":\s*"finished"']
    yield _beside_grep(trial, large, "1 GB of JSON lines", until, grep, 8, 3)


def _beside_grep(
    trial: Trial, log: Path, work: str, condition: list[str], grep: list[str], limit: float, aim: float
) -> Figure:
    ours, peer = trial.race([_wait(log, condition), ["grep", "-m1", *grep, log]], _ROUNDS)
    return Figure(f"{work}, `{shlex.join(condition)}`", ours, "ms", Peer(f"`grep {grep[0]}`", peer), limit, aim)


def _wait(log: Path, condition: list[str]) -> Argv:
    return [WATCHTUI, "wait", "--log", log, "--from", "start", *condition, "--timeout", "3m"]


def _text_line(pick: random.Random) -> str:
    return (
        f"2026-01-05 09:{pick.randrange(60):02}:{pick.randrange(60):02}.{pick.randrange(1000):03} "
        f"{pick.choice(['INFO', 'INFO', 'DEBUG', 'WARN'])} [worker-{pick.randrange(16)}] "
        f"{pick.choice(['Served', 'Stored', 'Fetched', 'Skipped'])} /api/orders/{pick.randrange(10**7)} "
        f"for user {pick.randrange(10**5)} in {pick.randrange(900)} ms status=200\n"
    )


def _json_line(pick: random.Random) -> str:
    record = {
        "time": f"2026-01-05T09:{pick.randrange(60):02}:{pick.randrange(60):02}.{pick.randrange(1000):03}Z",
        "level": pick.choice(["info", "info", "debug", "warn"]),
        "msg": pick.choice(["served", "stored", "fetched", "skipped"]),
        "path": f"/api/orders/{pick.randrange(10**7)}",
        "user": pick.randrange(10**5),
        "ms": pick.randrange(900),
    }
    return json.dumps(record) + "\n"


def _write_log(path: Path, megabytes: int, line: Callable[[random.Random], str], last_line: str) -> Path:
    pick = random.Random(1)
    block = "".join(line(pick) for _ in range(10_000))
    with path.open("w") as log:
        for _ in range(megabytes * 10**6 // len(block) + 1):
            log.write(block)
        log.write(last_line)
    return path


def _peak(trial: Trial, argv: Argv) -> float:
    # What `wait4` reports is never less than the memory of this process, from which the child was forked.
    process, peak = trial.start(argv), 0.0
    with suppress(ProcessLookupError):
        while True:
            peak = peak_megabytes(process.pid)
            time.sleep(0.002)
    return peak
