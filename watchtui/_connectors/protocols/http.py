"""Making an HTTP tool's requests, one after the other, for a single reading."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Exchange, Pick, Tool
from watchtui._connectors.protocols.http_pages import all_pages
from watchtui._connectors.protocols.http_request import build_request
from watchtui._connectors.protocols.replies import is_true, made_unreadable, scope_of, unexpected
from watchtui._core.conditions import Scope
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause, Decoding, Failure, Reading
from watchtui._core.text.patterns import search
from watchtui._core.text.templates import follow
from watchtui._core.text.values import dump_json, poll_of
from watchtui._targets.http.session import Session
from watchtui._targets.target import Context


class Requester:
    """Makes an HTTP tool's requests in order, and combines their replies into one reading."""

    def __init__(self, context: Context) -> None:
        self._context = context
        # One for each request, as each has an ETag of its own, and one for all its later pages.
        self._sessions: dict[tuple[int, bool], Session] = {}

    async def read(self, tool: Tool, inputs: Inputs) -> Reading:
        reading = None
        for place, exchange in enumerate(tool.exchanges):
            if not _applies(tool, exchange, reading, inputs):
                continue
            if reading and reading.text is not None:
                inputs = replace(inputs, poll=poll_of(reading.text))
            fetch_page = partial(self._fetch, tool, place, inputs)
            reply = await (all_pages(exchange.pages, fetch_page) if exchange.pages else fetch_page(1))
            if exchange.pick and reply.text is not None:
                reply = _picked(exchange.pick, reply, inputs)
            reply = _with_fields(reply, _header_fields(exchange, reply))
            if exchange.required and reply.text is None and not (exchange.may_be_refused and _is_refused(reply)):
                return reply
            if reading is None and exchange.required and exchange.into:
                reading = _with_reply(replace(reply, text="{}"), exchange.into, reply)
            elif reading is None:
                reading = reply
            elif not exchange.into:
                reading = replace(reply, doubt=reply.doubt or reading.doubt)
            elif reply.text is not None:
                reading = _with_reply(reading, exchange.into, reply)
        if reading is None:
            raise Refusal(f"none of the requests of {tool.name} applies to these arguments")
        return reading

    async def _fetch(self, tool: Tool, place: int, inputs: Inputs, page: int) -> Reading:
        exchange = tool.exchanges[place]
        if page > 1:
            # Not the address in the Link header, which could lead the credentials to another server.
            exchange = replace(exchange, query={**exchange.query, "page": str(page)})
        if (key := (place, page > 1)) not in self._sessions:
            self._sessions[key] = Session(self._context)
        return await self._sessions[key].fetch(build_request(tool, exchange, inputs, self._context.secrets.hide))

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


def _applies(tool: Tool, exchange: Exchange, so_far: Reading | None, inputs: Inputs) -> bool:
    if exchange.when is None:
        return so_far is None or so_far.failure is None
    return is_true(exchange.when, scope_of(tool, so_far or Reading(), inputs))


def _picked(pick: Pick, reply: Reading, inputs: Inputs) -> Reading:
    try:
        items = follow(poll_of(reply.text or ""), pick.path)
    except LookupError:
        items = None
    if not isinstance(items, list):
        # A login page or an empty reply doesn't show that the item is gone.
        return unexpected(reply, f"the reply has no list of {pick.path or 'items'}")
    for item in map(dump_json, items):
        if is_true(pick.where, Scope(item, reachable=True, kind="http", facts=reply.facts, args=inputs.args)):
            return replace(reply, text=item)
    return made_unreadable(reply, Failure(Cause.MISSING, f"not found among the {pick.path or 'items'}"))


def _is_refused(reply: Reading) -> bool:
    return reply.failure is not None and reply.failure.cause in (Cause.DENIED, Cause.MISSING)


def _with_reply(reading: Reading, field: str, reply: Reading) -> Reading:
    """What is doubtful about either reply is doubtful about the two together."""
    ours, theirs = reading.decoding, reply.decoding
    decoding = Decoding(ours.replaced or theirs.replaced, ours.guessed or theirs.guessed)
    joined = _with_fields(reading, {field: poll_of(reply.text or "")})
    return replace(joined, doubt=reading.doubt or reply.doubt, decoding=decoding)


def _header_fields(exchange: Exchange, reply: Reading) -> dict[str, object]:
    headers = reply.facts.get("headers")
    fields: dict[str, object] = {}
    for name, (header, pattern) in exchange.from_headers.items():
        if isinstance(headers, Mapping) and (found := search(pattern, headers.get(header, ""))):
            fields[name] = found[1 if found.re.groups else 0]
    return fields


def _with_fields(reading: Reading, fields: Mapping[str, object]) -> Reading:
    if not fields or reading.text is None:
        return reading
    poll = poll_of(reading.text) if reading.text.strip() else {}
    return replace(reading, text=dump_json({**poll, **fields})) if isinstance(poll, Mapping) else reading
