"""Runs watchtui beside its peers on the same work, and prints the ratios. See docs/performance.md."""

import argparse
import gc
import signal
import sys
from collections.abc import Callable, Iterable

from tests.benchmark import dashboard, endurance, groups, lag, logs, pods, polling, ssh, starting, verdicts
from tests.benchmark.figures import HEADING, Figure, Series
from tests.benchmark.installing import describe_machine, install_watchtui, require_peers
from tests.benchmark.trial import Trial

ROWS: dict[str, Callable[[Trial], Iterable[Figure | Series]]] = {
    "start": starting.start_to_exit,
    "status": starting.status,
    "lag": lag.url_and_file,
    "events": lag.log_and_job,
    "pod": pods.pod_ready,
    "pods": pods.many_pods,
    "polls": polling.each_second,
    "hanging": polling.some_hanging,
    "log": logs.scan,
    "verdict": verdicts.delays,
    "dashboard": dashboard.over_ended_watches,
    "busy": dashboard.over_busy_watches,
    "ssh": ssh.command,
    "fleet": groups.fleet,
    "job": groups.flooding_job,
    "growth": polling.growth,
    "million": endurance.million_polls,
}
USUAL = [name for name in ROWS if name != "million"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; by default all but million")
    names = parser.parse_args().rows or USUAL
    if unknown := [name for name in names if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is ended
    gc.disable()  # a pause in this process, which is the web server too, would count as late polls
    require_peers()
    install_watchtui()
    print(describe_machine(), HEADING, sep="\n\n", flush=True)
    missed, series = 0, []
    for name in names:
        with Trial() as trial:
            for result in ROWS[name](trial):
                if isinstance(result, Series):
                    series.append(result)
                else:
                    print(result, flush=True)
                    missed += result.missed
    for each in series:
        print(f"\n{each}")
    return 1 if missed else 0


sys.exit(main())
