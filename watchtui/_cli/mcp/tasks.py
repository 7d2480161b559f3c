"""MCP's tasks extension, by which a watch's verdict comes back into the conversation by itself.

A task is one wait for one watch. It outlives the server: its id names the watch, and a file of that name in the state
folder says that it was given out, and when it was cancelled.
"""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from watchtui._cli.mcp.handlers import Answer
from watchtui._cli.mcp.records import assistant_record
from watchtui._core.errors import UnknownWatch, WatchtuiError
from watchtui._core.reports.record import timestamp
from watchtui._core.watch import Watch
from watchtui._store import queries
from watchtui._store.database import Database

EXTENSION = "io.modelcontextprotocol/tasks"

# The watch's id and creation time, since a database that is made anew uses the ids again; the task's own; a nonce.
_TASK_ID = re.compile(r"watch-([0-9]{1,18})-([0-9]{1,13})-([0-9]{1,13})-[0-9a-f]{8}")
_POLL_MILLISECONDS = 2000
_KEPT_SECONDS = 30 * 86400

Context = ServerRequestContext[Any, Any]


class TaskParams(types.RequestParams):
    """What tasks/get, tasks/update and tasks/cancel are given."""

    task_id: str


def is_declared(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    declared = capabilities is not None and EXTENSION in (capabilities.extensions or {})
    return declared and context.protocol_version in MODERN_PROTOCOL_VERSIONS


class Tasks:
    """Makes tasks, and answers the extension's requests."""

    def __init__(self, database: Database, as_result: Callable[[Answer], types.CallToolResult]) -> None:
        self._database = database
        self._as_result = as_result
        self._folder = Path(database.home.state, "tasks")

    def serve_on(self, server: Server[Any]) -> None:
        server.extensions[EXTENSION] = {}
        for method, handler in {"get": self._get, "update": self._update, "cancel": self._cancel}.items():
            server.add_request_handler(f"tasks/{method}", TaskParams, handler)

    async def create(self, watch_id: int) -> Answer:
        watch, now = await queries.watch(self._database, watch_id, members=False), time.time()
        task_id = f"watch-{watch_id}-{int(watch.created_at * 1000)}-{int(now * 1000)}-{os.urandom(4).hex()}"
        await self._forget_old()
        self._folder.mkdir(0o700, exist_ok=True)
        (self._folder / task_id).touch(0o600)
        return {"resultType": "task", **_task(task_id, "working", None)}

    async def _get(self, context: Context, params: TaskParams) -> Answer:
        task_id, watch = params.task_id, await self._watch_of(context, params.task_id)
        if (note := (self._folder / task_id).stat()).st_size:
            return _task(task_id, "cancelled", note.st_mtime)
        if watch and watch.active:
            return _task(task_id, "working", None) | {"statusMessage": f"watch {watch.id} is {watch.shown_phase}"}
        # `failed` is for errors of the protocol, so a watch that has failed is a task that has completed.
        result = self._as_result(assistant_record(watch) if watch else {"ok": False, "error": "the watch was deleted"})
        wire = result.model_dump(by_alias=True, mode="json", exclude_none=True)
        return _task(task_id, "completed", watch.ended_at if watch else None) | {"result": wire}

    async def _update(self, context: Context, params: TaskParams) -> Answer:
        """A wait never asks for input, so there is nothing to take."""
        await self._watch_of(context, params.task_id)
        return {}

    async def _cancel(self, context: Context, params: TaskParams) -> Answer:
        """Only the wait ends. The watch goes on, and the user is still told its verdict."""
        watch, note = await self._watch_of(context, params.task_id), self._folder / params.task_id
        if watch and watch.active and not note.stat().st_size:
            note.write_text("cancelled\n")
        return {}

    async def _watch_of(self, context: Context, task_id: str) -> Watch | None:
        """None if it has been deleted."""
        if not is_declared(context):
            needed: dict[str, Any] = {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}
            raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, f"declare the extension {EXTENSION}", needed)
        if not (parts := _TASK_ID.fullmatch(task_id)) or not (self._folder / task_id).exists():
            raise MCPError(types.INVALID_PARAMS, "there is no such task")
        return await self._named_watch(parts)

    async def _forget_old(self) -> None:
        """Only tasks whose watch has been deleted or pruned, so that no verdict is lost."""
        for note in self._folder.glob("watch-*"):
            parts = _TASK_ID.fullmatch(note.name)
            if parts and time.time() - int(parts[3]) / 1000 > _KEPT_SECONDS and not await self._named_watch(parts):
                note.unlink(missing_ok=True)

    async def _named_watch(self, parts: re.Match[str]) -> Watch | None:
        try:
            self._database.check_in_place()
            watch = await queries.watch(self._database, int(parts[1]))
        except UnknownWatch:
            return None
        except WatchtuiError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        return watch if int(watch.created_at * 1000) == int(parts[2]) else None


def _task(task_id: str, status: str, updated_at: float | None) -> Answer:
    created_at = int(task_id.split("-")[3]) / 1000
    return {
        "taskId": task_id,
        "status": status,
        "createdAt": timestamp(created_at),
        "lastUpdatedAt": timestamp(max(updated_at or 0, created_at)),
        "ttlMs": None,
        "pollIntervalMs": _POLL_MILLISECONDS,
    }
