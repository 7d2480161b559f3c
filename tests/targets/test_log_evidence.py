"""What a log's lines may be taken to mean: their encoding, a progress bar, and how far behind the reading is."""

import codecs
import encodings
import json
import pkgutil
import zlib

import pytest

from watchtui._core.kinds.log import LogSpec
from watchtui._core.text.charsets import charset
from watchtui._targets.log import lines as log_lines
from watchtui._targets.log import target as log_target
from watchtui._targets.log.lines import MAX_LINE_BYTES
from watchtui._targets.readers import take_baseline

CHARSETS = sorted(set(filter(None, (charset(module.name) for module in pkgutil.iter_modules(encodings.__path__)))))


class Log:
    """Polls app.log, each time as a new runner that has only the stored cursor."""

    def __init__(self, targets):
        self.targets, self.path = targets, targets.folder / "app.log"
        self.spec, self.cursor, self.readings = LogSpec("app.log"), None, []

    def write(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    async def poll(self, **context):
        target, self.readings = self.targets.open(self.spec, cursor=self.cursor, **context), []
        while not self.readings or self.readings[-1].more:
            self.readings.append(await target.read())
            self.cursor = json.loads(json.dumps(self.readings[-1].cursor or self.cursor))
        return [line for reading in self.readings for line in reading.lines]


@pytest.fixture
def log(targets, monkeypatch):
    monkeypatch.setattr(log_target, "_STILL_SECONDS", 3600)
    return Log(targets)


@pytest.mark.parametrize("encoding", CHARSETS)
async def test_the_filter_finds_a_line_in_every_charset(log, monkeypatch, encoding):
    monkeypatch.setattr(log_lines, "_SIFTED_BLOCK_BYTES", 64)
    word = "ok" + "éжλ护表한\u0a05".encode(encoding, "ignore").decode(encoding)
    log.write(("noise\r\n" * 30 + f"{word} 1\r\n" + "noise\n" * 60 + f"{word} 2\n" + "noise\n" * 60).encode(encoding))
    lines = await log.poll(encoding=encoding, patterns=(word,))
    assert [line for line in lines if line[1] != "noise"] == [(31, f"{word} 1"), (92, f"{word} 2")]
    assert await log.poll(encoding=encoding) == [(152, "noise")]
    assert not log.readings[-1].decoding.unmarked


@pytest.mark.parametrize("saved", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
async def test_a_byte_order_mark_is_obeyed_and_is_no_part_of_the_text(log, saved):
    log.write("\ufeffready\n".encode(saved))
    for encoding in (None, saved, saved[:6]):
        log.cursor = None
        assert await log.poll(encoding=encoding) == [(1, "ready")]


async def test_a_character_that_was_cut_short_does_not_swallow_its_line(log):
    log.write(b"ready \x81\x30\n")
    assert await log.poll(encoding="gb18030") == [(1, "ready \ufffd")]


async def test_from_end_may_begin_in_the_middle_of_a_wide_character(log):
    data = "old\nnew\n".encode("utf-32-le")
    log.write(data[:19])
    log.spec = LogSpec("app.log", "end")
    log.cursor = take_baseline(log.spec, str(log.targets.folder), {})
    log.write(data[19:])
    assert await log.poll(encoding="utf-32-le") == [(1, "new")]


@pytest.mark.parametrize("saved", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
async def test_wide_text_without_a_mark_is_known_by_its_first_letters(log, saved):
    log.write("ERROR 错误\n".encode(saved))
    assert await log.poll() == [(1, "ERROR 错误")] and not log.readings[-1].decoding.unmarked


@pytest.mark.parametrize("saved", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(("begun", "text"), [(b"begun in UTF-8\n", "ERROR\n"), (b"", "错误\n完成\n")])
async def test_other_wide_text_without_a_mark_is_a_lasting_doubt(log, begun, saved, text):
    log.write(begun + text.encode(saved))
    for _ in range(2):
        await log.poll(patterns=("ERROR",))
        assert log.readings[-1].decoding.unmarked
        log.write(b"plain\n" * 30)


async def test_a_hole_or_a_stray_zero_is_not_taken_for_wide_text(log):
    log.write(b"a\n" + bytes(4096) + b"ready\nname\0value\n")
    await log.poll()
    assert not log.readings[-1].decoding.unmarked


@pytest.mark.parametrize(
    ("pattern", "encoding", "replaced"),
    [("échec", None, True), (r"\u00e9chec", None, True), ("failed", None, False), ("échec", "latin-1", False)],
)
async def test_skipped_lines_with_bad_bytes_are_owned_up_to_if_they_could_matter(log, pattern, encoding, replaced):
    log.write("échec\n".encode("latin-1") + b"noise\n" * 100)
    for _ in range(2):
        await log.poll(patterns=(pattern,), encoding=encoding)
        assert log.readings[-1].decoding.replaced is replaced


async def test_a_reading_says_how_much_is_still_unread(log):
    log.write(b"123456789\n" * 20_000)
    await log.poll()
    assert len(log.readings) > 1
    assert all(each.unread_bytes == 10 * (20_000 - each.facts["lines"]) for each in log.readings)


async def test_a_last_line_that_is_not_judged_yet_counts_as_unread(log):
    for data, unread in [(b"a\nready", 5), (b"\n", 0)]:
        log.write(data)
        await log.poll()
        assert log.readings[-1].unread_bytes == unread


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
async def test_each_redraw_of_a_growing_bar_comes_once_under_one_number(log, encoding):
    steps = [
        ("start\n\r10%", [(1, "start")]),
        ("\r20", [(2, "10%")]),
        ("%", [(2, "10%")]),
        ("\r30%", [(2, "20%")]),
        ("\r", [(2, "30%")]),
        ("   \r", [(2, "30%")]),
        ("\ndone\n", [(3, "done")]),
    ]
    for text, lines in steps:
        log.write(text.encode(encoding))
        assert await log.poll(encoding=encoding) == lines


async def test_a_bar_is_still_judged_when_it_has_outgrown_the_limit_of_a_line(log):
    step = b"." * 99 + b"\r"
    log.write(step * (MAX_LINE_BYTES // 70) + b"halfway\r" + step * (MAX_LINE_BYTES // 70) + b"99%\r100")
    lines = await log.poll(patterns=("halfway",))
    assert {number for number, _ in lines} == {1} and (1, "halfway") in lines and lines[-1] == (1, "99%")
    assert len(lines) < 100
    log.write(b"%\ndone\n")
    assert [(number, text[-4:]) for number, text in await log.poll()] == [(1, "100%"), (2, "done")]


async def test_a_cursor_of_the_first_release_goes_on_where_it_was(log):
    read = codecs.BOM_UTF8 + b"a\n"
    log.write(read + b"b\n")
    position = {"inode": log.path.stat().st_ino, "offset": 5, "judged": 0, "cut": False, "modified_ns": 1, "latest": 3}
    log.cursor = {"files": [{**position, "fingerprint": zlib.crc32(read * 2)}], "lines": 1}
    assert await log.poll() == [(2, "b")]
