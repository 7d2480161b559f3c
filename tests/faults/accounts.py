"""Comparing what the customers were told with the database, the channel's receiver and the actions' own log."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import pairwise

from tests.faults.release_traces import BREACHES, count_releases

MUST_BE_ZERO = (
    *("watches lost", "watches doubled", "watches stranded", "wrong verdicts", "fired after a cancel"),
    *("messages lost", "messages stranded", "messages doubled without a crash"),
    *("actions lost", "actions doubled", "actions stranded", "events lost or doubled"),
    *("jobs doubled", "jobs out of order", "jobs started unmarked", "jobs done but never started"),
    *("members stranded", "groups done without their members", "verdicts from old conditions"),
    *("private files left", "integrity faults", *BREACHES),
)


def told(folder):
    return [json.loads(line) for line in (folder / "told").read_text().split("\n")[:-1]]


def finish_jobs(folder):
    """Those of customers that were killed."""
    for entry in told(folder):
        if "job" in entry and not _finished(folder / entry["job"]):
            (folder / entry["job"]).write_text(entry["ending"])


def _finished(job):
    return job.exists() and job.read_text() in ("done", "failed")


def _jobs_of(record):
    return record["members"][::2] if record["members"] else []


def _count_steps(folder, records, marked):
    """`marked` has the group's name for each job that was marked as started, and whether it is the first step."""
    lines = [line.split() for line in (folder / "started").read_text().splitlines()]
    starts = [(name, place == "first") for name, place, *_ in lines]
    groups = [record for record in records if record["members"]]
    jobs = {(group["name"], index == 0): job for group in groups for index, job in enumerate(_jobs_of(group))}

    def below(record):
        return [each for member in record["members"] or () for each in (member, *below(member))]

    return {
        "groups": len(groups),
        "jobs started": len(starts),
        "jobs doubled": len(starts) - len(set(starts)),
        "jobs out of order": sum(
            place == "last" and (seen != ["done"] or (name, True) not in starts[:index])
            for index, (name, place, *seen) in enumerate(lines)
        ),
        "jobs started unmarked": len(set(starts) - set(marked)),
        "jobs done but never started": sum(job["state"] == "done" and key not in starts for key, job in jobs.items()),
        "members stranded": sum(each["state"] == "active" for group in groups for each in below(group)),
        "groups done without their members": sum(
            group["state"] == "done" and any(each["state"] != "done" for each in below(group)) for group in groups
        ),
    }


def count_up(program, web, records, events, crashes):
    """`crashes` are the times of the kills that hit a runner."""
    entries, everything = told(program.folder), records
    records = [record for record in records if record["origin"] == "trial"]
    endings = {entry["job"]: entry["ending"] for entry in entries if "job" in entry}
    # A job that waits for a runner for a minute is too late.
    for record in records:
        if (
            record["state"] == "errored"
            and _jobs_of(record)
            and record["reason"] == "not-run"
            and " late" in record["detail"]
        ):
            endings[record["name"]] = "errored"
    states = {record["name"]: record["state"] for record in records}
    judged = {name: state for name, state in states.items() if state not in ("active", "cancelled")}
    arrivals = {}
    for request in web.requests("/messages"):
        if request.body.endswith(b"}"):  # or its sender was killed half-way
            name, said = request.json()["title"].split(": ")
            if said != "its job has ended":  # of one that a cancel has left running
                arrivals.setdefault((name, said), []).append(request.at)
    ran = Counter(tuple(line.split()) for line in (program.folder / "actions").read_text().splitlines())
    # `on_fail` writes "failed" for any bad verdict.
    ran = Counter(
        {
            (name, "errored" if (word, states.get(name)) == ("failed", "errored") else word): count
            for (name, word), count in ran.items()
        }
    )
    with closing(sqlite3.connect(program.home / "watchtui.db")) as database:
        rows = database.execute(
            "SELECT name, channel, status FROM outbox JOIN watches ON watches.id = watch_id"
        ).fetchall()
        marked = database.execute(
            """SELECT top.name, job.id = top.id + 1 FROM watches AS job JOIN watches AS top ON top.id = job.root
               WHERE job.kind = 'exec' AND job.began_at AND (job.phase != 'not-started' OR job.polls)"""
        ).fetchall()
        # A watch with jobs keeps its environment if it can be retried or rolled back.
        kept = """SELECT environment FROM definitions JOIN watches ON id = watch_id
                  WHERE policy IS NOT NULL AND parent IS NULL AND (state != 'done' OR origin = 'release')"""
        for_reruns = {name for (name,) in database.execute(kept)}
        integrity = database.execute("PRAGMA integrity_check").fetchall()
    fates = {name: status for name, channel, status in rows if not channel}
    unsettled = [channel for _, channel, status in rows if status in ("pending", "running")]
    repeats = [(first, second) for times in arrivals.values() for first, second in pairwise(times)]
    followed = [event["id"] for event in events]
    ended = sorted((record for record in everything if record["seq"]), key=lambda record: record["seq"])
    fired = [*arrivals, *ran]
    # Besides its verdict, a watch may send this, if a kill left the outcome of its action unknown.
    doubts = {
        (name, f"{'on_done' if state == 'done' else 'on_fail'} may have failed")
        for name, state in judged.items()
        if fates.get(name) == "outcome unknown"
    }
    return (
        _count_steps(program.folder, records, marked)
        | count_releases(program.folder)
        | {
            "edits": sum("edited" in entry for entry in entries),
            "pauses": sum("paused" in entry for entry in entries),
            "verdicts from old conditions": sum(
                each["state"] == "done" and each["last"] == {"_raw": "old"} for each in records
            ),
            "watches": len(records),
            "verdicts": len(judged),
            "cancelled": Counter(states.values())["cancelled"],
            "watches lost": sum(entry["added"] not in states for entry in entries if "added" in entry),
            "watches doubled": len(records) - len(states),
            "watches stranded": sum(record["state"] == "active" for record in everything),
            "wrong verdicts": sum(state != endings[name] for name, state in judged.items())
            + sum(states.get(entry["cancelled"]) != entry["state"] for entry in entries if "cancelled" in entry)
            + sum(name in judged and judged[name] != state and (name, state) not in doubts for name, state in fired),
            "fired after a cancel": sum(name not in judged for name, _ in fired),
            "messages lost": sum(verdict not in arrivals for verdict in (*judged.items(), *doubts)),
            "messages stranded": sum(map(bool, unsettled)),
            # The receiver may note an arrival a moment after its sender has died.
            "messages doubled without a crash": sum(
                not any(first - 1 < crash < second for crash in crashes) for first, second in repeats
            ),
            "messages repeated after a crash": len(repeats),
            "actions lost": sum(
                (name, state) not in ran and fates.get(name) != "outcome unknown" for name, state in judged.items()
            ),
            "actions doubled": sum(ran.values()) - len({name for name, _ in ran}),
            "actions stranded": unsettled.count(None),
            'actions marked "outcome unknown"': Counter(fates.values())["outcome unknown"],
            "of those, never started": sum(
                (name, state) not in ran and fates.get(name) == "outcome unknown" for name, state in judged.items()
            ),
            "events lost or doubled": int(followed != [record["id"] for record in ended]),
            "private files left": len({each.name for each in (program.home / "surroundings").iterdir()} - for_reruns),
            "integrity faults": int(integrity != [("ok",)]),
        }
    )
