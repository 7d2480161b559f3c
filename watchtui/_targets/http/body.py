"""A reply's body, within a limit that holds after decompression too."""

import asyncio
import codecs
import contextlib
import functools
import zlib
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from email.message import Message

import httpx

from watchtui._core.reading import MAX_READING_BYTES, Cause
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable
from watchtui._targets.text import as_text

_STEP_BYTES = 256 * 1024
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_GLANCE_BYTES = 64 * 1024
_GLANCE_SECONDS = 0.5
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Python has codecs by these names, but they are no character sets, and some take quadratic time.
_NOT_CHARSETS = {"idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape"}


async def read_text(response: httpx.Response, headers: Mapping[str, str], method: str) -> str:
    announced = 0 if method == "HEAD" else int(headers.get("content-length", 0))
    if announced > MAX_READING_BYTES or (data := await _read(response, headers, MAX_READING_BYTES)) is None:
        raise Unreadable(Cause.DENIED, f"the reply is {OVER_THE_LIMIT}")
    charset = _charset(headers.get("content-type", "")[:200])
    return data.decode(charset, "replace") if charset and not data.startswith(_MARKS) else as_text(data)


async def glance(response: httpx.Response, headers: Mapping[str, str]) -> bytes:
    """A body that doesn't decide the poll, if it is short and prompt. Reading it keeps the connection usable."""
    with contextlib.suppress(Unreadable, TimeoutError):
        async with asyncio.timeout(_GLANCE_SECONDS):
            return await _read(response, headers, _GLANCE_BYTES) or b""
    return b""


async def _read(response: httpx.Response, headers: Mapping[str, str], limit: int) -> bytes | None:
    """None if there is more than `limit`. httpx's own decoders would inflate any amount at once."""
    assert isinstance(response.stream, httpx.AsyncByteStream)
    pieces: AsyncIterable[bytes] = response.stream
    coding = headers.get("content-encoding", "").lower()
    if coding in ("gzip", "x-gzip", "deflate"):
        pieces = _inflated(pieces)
    elif "," in coding or coding in ("br", "zstd", "compress"):
        raise Unreadable(Cause.DENIED, f"the reply is compressed with {coding}; only gzip can be read")
    data = bytearray()
    async for piece in pieces:
        if len(data) + len(piece) > limit:
            return None
        data += piece
    return bytes(data)


async def _inflated(pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    inflater = None
    async for piece in pieces:
        while piece:
            if inflater is None or inflater.eof:  # gzip files may be joined end to end
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                yield inflater.decompress(piece, _STEP_BYTES)
            except zlib.error:
                raise Unreadable(Cause.DOWN, "the reply's compression is damaged") from None
            if piece := inflater.unused_data or inflater.unconsumed_tail:
                await asyncio.sleep(0)
    if inflater and not inflater.eof:
        raise Unreadable(Cause.DOWN, "the reply was cut short")


@functools.lru_cache(maxsize=64)
def _charset(content_type: str) -> str | None:
    message = Message()
    message["Content-Type"] = content_type
    try:
        name = codecs.lookup(message.get_content_charset("")).name
        "".encode(name)  # refuses codecs such as zlib, which don't make text
    except (LookupError, ValueError):
        return None
    return None if name in _NOT_CHARSETS else name
