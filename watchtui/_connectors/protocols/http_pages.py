"""Reading a list that a server gives a page at a time."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace

from watchtui._connectors.protocols.replies import unexpected
from watchtui._core.reading import MAX_READING_BYTES, Cause, Reading
from watchtui._core.text.values import dump_json, poll_of, spell
from watchtui._targets.failures import OVER_THE_LIMIT

_MOST_PAGES = 100


async def all_pages(field: str, fetch_page: Callable[[int], Awaitable[Reading]]) -> Reading:
    """The first page's reply, with the items of every page in its list `field`. Part of a list is never a reading."""
    items: list[object] = []
    size, first = 0, None
    for number in range(1, _MOST_PAGES + 1):
        reply = await fetch_page(number)
        if reply.text is None:
            # A later page that is not found doesn't show that the whole is gone.
            lost = first and reply.failure and reply.failure.cause is Cause.MISSING
            return unexpected(reply, f"page {number} was not found") if lost else reply
        if (size := size + len(reply.text)) > MAX_READING_BYTES:
            return unexpected(reply, f"the pages together are {OVER_THE_LIMIT}")
        page = poll_of(reply.text)
        if not isinstance(page, Mapping) or not isinstance(page.get(field), list):
            return unexpected(reply, f"the reply has no list of {field}")
        first = first or page
        items += page[field]
        if not page[field] or not _has_more(reply, spell(page.get("total_count")), len(items)):
            return replace(reply, text=dump_json({**first, field: items}))
    return unexpected(reply, f"the {field} are over the limit of {_MOST_PAGES} pages")


def _has_more(reply: Reading, total: str, read: int) -> bool:
    headers = reply.facts.get("headers")
    links_on = isinstance(headers, Mapping) and 'rel="next"' in headers.get("link", "")
    return links_on or (total.isdecimal() and read < int(total))
