"""Runs watchtui beside its peers on the same work, and prints the ratios. See docs/performance.md."""

import argparse
import gc
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable

from tests.benchmark import (
    dashboard,
    endurance,
    groups,
    lag,
    logs,
    pods,
    polling,
    python_api,
    runbooks,
    ssh,
    starting,
    verdicts,
)
from tests.benchmark.figures import HEADING, Figure, Series
from tests.benchmark.installing import describe_machine, install_watchtui, require_peers
from tests.benchmark.trial import Trial

SECTIONS: dict[str, Callable[[Trial], Iterable[Figure | Series]]] = {
    "start": starting.start_to_exit,
    "serve": starting.server_and_test,
    "status": starting.status,
    "python": python_api.calls,
    "lag": lag.url_and_file,
    "events": lag.log_and_job,
    "verdict": verdicts.delays,
    "steps": runbooks.steps,
    "hosts": runbooks.hosts,
    "rolling": runbooks.rolling_change,
    "polls": polling.each_second,
    "growth": polling.growth,
    "hanging": polling.some_hanging,
    "log": logs.scan,
    "dashboard": dashboard.over_ended_watches,
    "runbook": dashboard.over_a_runbook,
    "busy": dashboard.over_busy_watches,
    "pods": pods.on_a_cluster,
    "ssh": ssh.command,
    "members": groups.members,
    "job": groups.flooding_job,
    "million": endurance.million_polls,
}
USUAL = [name for name in SECTIONS if name != "million"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    choices = ", ".join(SECTIONS)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {choices}; by default all but million")
    names = parser.parse_args().sections or USUAL
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {choices}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is ended
    gc.disable()  # a pause in this process, which is the web server too, would count as late polls
    require_peers()
    install_watchtui()
    print(describe_machine(), flush=True)
    failed = [name for name in names if not _holds(name)]
    print(f"\nOver a limit, or broken: {' '.join(failed)}" if failed else "\nEvery limit holds.")
    return 1 if failed else 0


def _holds(name: str) -> bool:
    """Run a section, and print each figure as it comes. One that breaks does not stop the others."""
    print(f"\n## {name}\n\n{HEADING}", flush=True)
    began, holds = time.monotonic(), True
    try:
        with Trial() as trial:
            for result in SECTIONS[name](trial):
                print(f"\n{result}" if isinstance(result, Series) else result, flush=True)
                holds &= isinstance(result, Series) or not result.missed
    except Exception:
        traceback.print_exc()
        holds = False
    print(f"\nIt took {time.monotonic() - began:.0f} s.", flush=True)
    return holds


if __name__ == "__main__":
    sys.exit(main())
