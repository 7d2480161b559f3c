"""Rows: finding the last line of a large log."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.meters import peak_megabytes
from tests.benchmark.trial import Argv, Trial

_ROUNDS = 3
_LAST_LINE = "2026-01-05 09:30:00.120 FATAL Started Shop in 12 s as job 123456789012, then ran Out of memory\n"
# Each pattern with grep's flag for it. Each holds a rare word or a long run, which the scan looks for first.
_USUAL = {"Started .* in [0-9]+": "-E", "ERROR|FATAL": "-E", "(?i)out of memory": "-iE", "[0-9]{12}": "-E"}
# These have no such thing. The first is searched for in whole blocks, and the second line by line.
_HARD = {"status=5[0-9]{2}|in [0-9]+ s": "-E", r"(?<![a-z])[A-Z][a-z]+\s[A-Z]": "-P"}


def scan(trial: Trial) -> Iterator[Figure]:
    small, large = _write_log(trial.folder / "small.log", 100), _write_log(trial.folder / "large.log", 1000)
    for pattern, flag in _USUAL.items():
        yield _beside_grep(trial, large, "1 GB log", pattern, flag, limit=5, aim=2)
    for pattern, flag in _HARD.items():
        yield _beside_grep(trial, small, "100 MB log, nothing rare to look for", pattern, flag)
    at_large, at_small = (_peak(trial, _wait(log, "ERROR|FATAL")) for log in (large, small))
    yield Figure("1 GB log: memory", at_large, "MB", Peer("on 100 MB:", at_small), 1.1)


def _beside_grep(
    trial: Trial, log: Path, work: str, pattern: str, flag: str, limit: float | None = None, aim: float | None = None
) -> Figure:
    ours, peer = trial.race([_wait(log, pattern), ["grep", "-m1", flag, pattern.removeprefix("(?i)"), log]], _ROUNDS)
    return Figure(f"{work}, `--match '{pattern}'`", ours, "ms", Peer(f"`grep {flag}`", peer), limit, aim)


def _wait(log: Path, pattern: str) -> Argv:
    return [WATCHTUI, "wait", "--log", log, "--match", pattern, "--timeout", "3m"]


def _write_log(path: Path, megabytes: int) -> Path:
    pick = random.Random(1)
    lines = (
        f"2026-01-05 09:{pick.randrange(60):02}:{pick.randrange(60):02}.{pick.randrange(1000):03} "
        f"{pick.choice(['INFO', 'INFO', 'DEBUG', 'WARN'])} [worker-{pick.randrange(16)}] "
        f"{pick.choice(['Served', 'Stored', 'Fetched', 'Skipped'])} /api/orders/{pick.randrange(10**7)} "
        f"for user {pick.randrange(10**5)} in {pick.randrange(900)} ms status=200\n"
        for _ in range(10_000)
    )
    block = "".join(lines)
    with path.open("w") as log:
        for _ in range(megabytes * 10**6 // len(block) + 1):
            log.write(block)
        log.write(_LAST_LINE)
    return path


def _peak(trial: Trial, argv: Argv) -> float:
    # What `wait4` reports is never less than the memory of this process, from which the child was forked.
    process, peak = trial.start(argv), 0.0
    with suppress(ProcessLookupError):
        while True:
            peak = peak_megabytes(process.pid)
            time.sleep(0.002)
    return peak
