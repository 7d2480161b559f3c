"""From format 2 to format 3: eight fields become one phase, and a group's tally a policy, counts and a schedule.

It works on plain rows and JSON, so that it means the same whatever becomes of the classes that read them.
"""

import json
import posixpath
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from watchtui._store.database import Transaction
from watchtui._store.upgrades.old_defaults import KINDS, OldWatch, compares_respelled_text, with_old_defaults

Row = dict[str, Any]

# `policy`, `spare` and `due_at` still hold what was their `tally`, `queued` and `job_started_at`.
_READ = {
    **{name: name for name in ("id", "name", "target", "state", "kind", "parent", "root", "skipped", "after_id")},
    **{name: name for name in ("began_at", "created_at", "deadline", "paused_at", "resume_at", "baseline_due")},
    **{name: name for name in ("every", "memory", "keys", "defaults")},
    "tally": "policy",
    "queued": "spare",
    "job_started_at": "due_at",
    "coloured": "state = 'active' AND instr(last, char(27))",
}
_NEW = ("counts", "schedule", "links", "due_at", "work", "wake_at", "kill", "no_undo")
_WRITTEN = (*_NEW, "kind", "phase", "position", "policy", "paused_at", "memory")
# A damaged row stays as it is, and is reported by whoever reads it.
_DAMAGED = (ValueError, TypeError, LookupError, AttributeError)


async def to_format_3(transaction: Transaction) -> None:
    select = f"SELECT {', '.join(_READ.values())} FROM watches LEFT JOIN definitions ON watch_id = id ORDER BY id"
    rows = {values[0]: dict(zip(_READ, values, strict=True)) for values in await transaction.run(select)}
    members: defaultdict[int | None, list[Row]] = defaultdict(list)
    for row in rows.values():
        row |= {"position": len(members[row["parent"]]) if row["parent"] else 0, "policy": row["tally"]}
        row |= dict.fromkeys(_NEW)
        members[row["parent"]].append(row)
        with suppress(*_DAMAGED):
            _keep_meaning(row)
        if row["baseline_due"]:
            _link(row, "baseline_before_step", row["baseline_due"])
        _set_phase(row, rows.get(row["parent"]))
    for row in rows.values():
        with suppress(*_DAMAGED):
            _set_policy(row, members[row["id"]])
    for row in members[None]:
        _link_logs(row, members, {})
    await transaction.run_many(
        f"UPDATE watches SET spare = 0, {', '.join(f'{name} = ?' for name in _WRITTEN)} WHERE id = ?",
        [[row[name] for name in (*_WRITTEN, "id")] for row in rows.values()],
    )
    await transaction.run_many(
        "UPDATE definitions SET keys = ?, defaults = ? WHERE watch_id = ?",
        [
            (row["keys"], row["defaults"], row["id"])
            for row in rows.values()
            if row["keys"] and row["state"] == "active"
        ],
    )
    await _name_actions(transaction, rows)


def _keep_meaning(row: Row) -> None:
    keys = json.loads(row["keys"])
    row["kind"] = row["kind"] or next(kind for kind in (*KINDS, "") if kind in keys or not kind)
    if row["state"] != "active" or row["tally"]:
        return
    defaults, memory = json.loads(row["defaults"]), json.loads(row["memory"])
    if compares_respelled_text(keys, row["kind"], coloured=bool(row["coloured"])):
        # The next reading takes the place of each first value that has yet to change.
        trail = memory.get("trail", {})
        memory["trail"] = {key: seen for key, seen in trail.items() if seen[1] not in (seen[0], None)}
    watch = OldWatch(row["kind"], row["name"], row["every"], row["job_started_at"] is not None)
    keys, defaults["preset"] = with_old_defaults(keys, defaults.get("preset", {}), watch)
    if "serve" in keys:
        row["kind"], row["kill"] = "serve", False
    memory |= {"ever_present": memory.get("ever_read", False), "lines_passed": memory.get("lines_passed", [])[:3]}
    if row["kind"] == "redis":  # a key that is absent read as empty, as one that has been seen does
        memory["cursor"] = {"key_seen": True}
    row |= {
        "keys": json.dumps(keys),
        "defaults": json.dumps(defaults),
        "memory": json.dumps(memory, separators=(",", ":")),
    }


def _link(row: Row, name: str, other_id: int) -> None:
    row["links"] = json.dumps({**json.loads(row["links"] or "{}"), name: other_id - row["id"]})


def _link_logs(row: Row, members: Mapping[int | None, list[Row]], earlier: Mapping[str, int]) -> dict[str, int]:
    """`earlier` has the id of the latest earlier step on each log. Returns the same of this watch and its members."""
    found: dict[str, int] = {}
    for member in members[row["id"]]:
        found |= _link_logs(member, members, {**earlier, **found} if row["kind"] == "steps" else earlier)
    if row["kind"] == "log":
        log = posixpath.normpath(row["target"])
        with suppress(*_DAMAGED):
            if json.loads(row["memory"]).get("follows_log"):
                _link(row, "follows_log", earlier[log])
        if row["state"] in ("active", "done"):
            found[log] = row["id"]
    return found


def _set_phase(row: Row, group: Row | None) -> None:
    unstarted = row["kind"] in ("exec", "serve") and row["job_started_at"] is None
    if row["state"] != "active":
        row["phase"] = "unreached" if row["queued"] else "not-started" if unstarted else "ended"
        row["paused_at"] = None
        # Its group has yet to end, so it was not cancelled by that, and will decide it.
        if row["state"] == "cancelled" and not row["skipped"] and group and group["state"] == "active":
            row["no_undo"] = "it was cancelled"
        return
    if row["queued"]:
        row["phase"] = "scheduled" if _has_its_turn(row, group) else "queued"
    else:
        row["phase"] = "starting" if unstarted else "running"
    began_at = row["began_at"] or row["created_at"]
    # A group that is due is looked at once, which also ends one that was left waiting for nothing.
    if row["phase"] in ("starting", "scheduled") or (row["tally"] and row["phase"] == "running"):
        row["due_at"] = began_at
    if row["paused_at"] is not None:
        row["wake_at"] = row["resume_at"]
    elif row["tally"] or row["queued"]:
        row["wake_at"] = row["due_at"]
    else:
        row["work"] = "poll"


def _has_its_turn(row: Row, group: Row | None) -> bool:
    """It has not begun only because it is paused."""
    if group is None:
        return row["after_id"] is None
    with suppress(*_DAMAGED):
        is_current = group["kind"] != "steps" or json.loads(group["tally"])["step"] == row["position"]
        return bool(group["phase"] == "running" and is_current)
    return False


def _set_policy(group: Row, members: list[Row]) -> None:
    if not group["tally"]:
        return
    tally, in_order = json.loads(group["tally"]), group["kind"] == "steps"
    rule = {name: tally[name] for name in ("total", "need", "percent", "fail_fast")}
    # The tally was not kept up in a group that had yet to begin.
    states = [member["state"] for member in members if not member["skipped"]]
    held, skipped = states.count("done"), len(members) - len(states)
    counts = {"held": held, "not_held": len(states) - held - states.count("active"), "skipped": skipped}
    under_way = sum(member["state"] == "active" and member["phase"] != "queued" for member in members)
    following = 0 if group["queued"] else tally["step"] + 1 if in_order else tally["total"]
    group["policy"] = json.dumps({**rule, "size": tally["total"], "in_order": in_order})
    group["counts"] = json.dumps({**counts, "under_way": under_way})
    group["schedule"] = json.dumps({"next": following, "current": tally["step"]})


async def _name_actions(transaction: Transaction, rows: dict[int, Row]) -> None:
    """An action of format 1 doesn't say whom to tell of its failure."""
    select = "SELECT id, watch_id, payload FROM outbox WHERE channel IS NULL AND status IN ('pending', 'running')"
    for action_id, watch_id, text in await transaction.run(select):
        told = await transaction.run("SELECT DISTINCT channel FROM outbox WHERE watch_id = ?", watch_id)
        name = rows[watch_id]["name"] if watch_id in rows else f"watch {watch_id}"
        with suppress(*_DAMAGED):
            payload = {"name": name, "notify": [channel for (channel,) in told if channel], **json.loads(text)}
            await transaction.run("UPDATE outbox SET payload = ? WHERE id = ?", json.dumps(payload), action_id)
