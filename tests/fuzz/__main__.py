"""Fuzz one parser with atheris: `python -m tests.fuzz TARGET --seconds N`. It needs the `fuzz` extra.

Each new kind of failure is printed with its input, and the run goes on. It exits 1 if there was any.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

from tests.fuzz import seeds

TARGETS = ("conditions", "templates", "durations", "definitions", "manifests", "variables")
TAKE_BYTES = ("definitions", "manifests")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    options = parser.parse_args()
    with atheris.instrument_imports(include=["watchtui"]):
        from tests.fuzz import promises
    corpus = tempfile.TemporaryDirectory(prefix="watchtui-fuzz-")
    for number, seed in enumerate(getattr(seeds, options.target.upper())):
        Path(corpus.name, str(number)).write_text(seed)
    promise, end = getattr(promises, options.target), time.monotonic() + options.seconds
    executions, failures = 0, set()

    def try_one(data):
        nonlocal executions
        executions += 1
        try:
            promise(data if options.target in TAKE_BYTES else data.decode(errors="surrogateescape"))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error), frame.filename, frame.lineno)) not in failures:
                failures.add(kind)
                print(f"FAILED on {data!r}\n{traceback.format_exc(limit=-4)}", flush=True)
        if time.monotonic() > end:
            spent = f"{options.seconds:g} s ({time.process_time():.0f} s of CPU)"
            print(f"{options.target}: {executions:,} executions in {spent}, {len(failures)} failures", flush=True)
            corpus.cleanup()
            os._exit(bool(failures))  # libFuzzer never returns, and takes any other way out for a crash

    flags = ["-verbosity=0", "-timeout=120", f"-artifact_prefix={corpus.name}/"]
    atheris.Setup([sys.argv[0], *flags, corpus.name], try_one)
    atheris.Fuzz()


main()
