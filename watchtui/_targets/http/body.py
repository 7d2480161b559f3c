"""A reply's body, within a limit that holds after decompression too."""

import asyncio
import codecs
import contextlib
import functools
import re
import zlib
from collections.abc import AsyncIterable, AsyncIterator, Mapping

from watchtui._core.reading import MAX_READING_BYTES, Cause, Decoding
from watchtui._core.text.charsets import charset
from watchtui._targets.failures import Unreadable
from watchtui._targets.http.request import HttpResponse
from watchtui._targets.text import decode

_STEP_BYTES = 256 * 1024
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_RAW_DEFLATE = -zlib.MAX_WBITS
_INFLATABLE = ("gzip", "x-gzip", "deflate")
_NOT_INFLATABLE = ("br", "zstd", "compress", "x-compress")
# A proxy may compress what the server has compressed already.
_MAX_LAYERS = 2
_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")
_ERROR_BODY_BYTES = 64 * 1024
_ERROR_BODY_SECONDS = 0.5
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def is_stream(headers: Mapping[str, str]) -> bool:
    """Whether the body is of a type that need never end."""
    return headers.get("content-type", "").lower().startswith(_STREAMS)


async def read_text(
    response: HttpResponse, headers: Mapping[str, str], method: str, encoding: str | None
) -> tuple[str, Decoding] | None:
    """None if it is over the limit.

    The user's `encoding` comes first, then a byte-order mark, then the character set that the server names.
    """
    announced = 0 if method == "HEAD" else int(headers.get("content-length", 0))
    if announced > MAX_READING_BYTES or (data := await _read(response, headers, MAX_READING_BYTES)) is None:
        return None
    if not encoding and not data.startswith(_BYTE_ORDER_MARKS):
        encoding = _charset(headers.get("content-type", "")[:200])
    return decode(data, encoding)


async def read_error_body(response: HttpResponse, headers: Mapping[str, str]) -> bytes:
    """An error reply's body, or nothing if it is long or slow. Reading it keeps the connection reusable."""
    with contextlib.suppress(Unreadable, TimeoutError):
        if response.body.has_arrived():  # a timer would cost more than the reading
            return await _read(response, headers, _ERROR_BODY_BYTES) or b""
        async with asyncio.timeout(_ERROR_BODY_SECONDS):
            return await _read(response, headers, _ERROR_BODY_BYTES) or b""
    return b""


async def _read(response: HttpResponse, headers: Mapping[str, str], limit: int) -> bytes | None:
    """None if there is more than `limit`. httpx's own decoders would inflate any amount at once."""
    pieces: AsyncIterable[bytes] = response.body
    for _ in range(_layers(headers["content-encoding"]) if "content-encoding" in headers else 0):
        pieces = _inflated(pieces)
    data = bytearray()
    async for piece in pieces:
        if len(data) + len(piece) > limit:
            return None
        data += piece
    return bytes(data)


def _layers(content_encoding: str) -> int:
    """How many times the body was compressed. Other words, such as "identity", leave it as it is."""
    codings = [coding.strip() for coding in content_encoding.lower().split(",")]
    layers = sum(coding in _INFLATABLE for coding in codings)
    if layers > _MAX_LAYERS or any(coding in _NOT_INFLATABLE for coding in codings):
        raise Unreadable(
            Cause.DENIED, f"the reply is compressed with {content_encoding}; only gzip and deflate can be read"
        )
    return layers


async def _inflated(pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    inflater = None
    async for piece in pieces:
        if inflater is None and piece:
            # Some servers send "deflate" without its zlib header. No raw stream starts as gzip or zlib data does.
            has_header = piece[0] == 0x1F or piece[0] & 0x0F == zlib.DEFLATED
            inflater = zlib.decompressobj(_GZIP_OR_ZLIB if has_header else _RAW_DEFLATE)
        while inflater:
            if inflater.eof:  # gzip files may be padded, or joined end to end
                if not (piece := piece.lstrip(b"\0\r\n")):
                    break
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                step = inflater.decompress(piece, _STEP_BYTES)
            except zlib.error:
                raise Unreadable(Cause.DOWN, "the reply's compression is damaged") from None
            yield step
            piece = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            # After a full step zlib may hold more output, though it has taken all the input.
            if not piece and len(step) < _STEP_BYTES:
                break
            await asyncio.sleep(0)
    if inflater and not inflater.eof:
        raise Unreadable(Cause.DOWN, "the reply was cut short")


@functools.lru_cache(maxsize=64)
def _charset(content_type: str) -> str | None:
    named = re.search(r"""; *charset *= *["']?([^"';\s]+)""", content_type, re.IGNORECASE)
    return charset(named[1].lower()) if named else None
