"""Scanning in blocks must keep every line that judging line by line would match, with hyperscan and without it."""

import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from watchtui._core.reading import TAIL_LINES
from watchtui._core.text.patterns import is_valid, search
from watchtui._targets.log import lines
from watchtui._targets.log.block_scanner import RegexScanner, block_scanner
from watchtui._targets.log.line_filter import LineFilter, redraws
from watchtui._targets.log.position import LocalFile, Position
from watchtui._targets.log.prefilter import prefilter

pytestmark = pytest.mark.usefixtures("scanner")

WORDS = [*"aaabbAKksSiI1_ ]-", "ab", *"\u212a\u017f\u0130\u0131éÉßσςΣ\u0661\u00a0\ufffd\U0001f600\x1c"]
ATOMS = [*WORDS, *"..^$", *(f"\\{letter}" for letter in "AZbBsSdDwWnr1"), r"\x00", r"\xe9", r"\p{L}", "a{}", "a{,3}"]
ATOMS += ["[ab]", "[^a]", "[^k]", "[^é]", "[a-k1]", "[sé]", "[j-t]", "[]a]", "[[:alpha:]]", r"[^\W]", r"[^\s\d]"]
ATOMS += [r"[\s\S]", r"[^\s\S]", r"[\x7f-\u0200]", r"[^\x00-\x7f]"]
COUNTS = ["?", "+", "*", "+?", "*+", "{0}", "{2}", "{,2}", "{1,2}", "{2,}", "{1,40}", "{e<=1}"]
WRAPPERS = ["(%s)", "(?i:%s)", "(?-i:%s)", "(?a:%s)", "(?s:%s)", "(?-m:%s)", "(?>%s)", "^%s", "%s$", "^%s$", "a%sb"]
WRAPPERS += ["(?=%s)", "(?!%s)", "(?<=%s)", "(?<!%s)", "(a)?(?(1)%s|b)", "%s(?#note)?"]
WRAPPERS += [f"(?:%s){count}" for count in COUNTS]
FLAGS = ["", "", "", "", "(?i)", "(?i)", "(?m)", "(?s)", "(?x)", "(?a)", "(?ai)", "(?V1i)", "(?r)"]
PIECES = [*(word.encode() for word in WORDS), b"\x1b[31m", b"\xff", b"\xc3", b"\xf0\x9f\x98", b"\x80", b"\r", b"\t"]
PIECES += [b"\xef\xbb\xbf", b"a" * 20]


def expression(pick, depth):
    if depth == 0 or pick.random() < 0.15:
        return pick.choice(ATOMS)
    if pick.random() < 0.55:
        return pick.choice(WRAPPERS) % expression(pick, depth - 1)
    return pick.choice(["", "", "|"]).join(expression(pick, depth - 1) for _ in range(pick.randint(2, 3)))


def patterns(pick, count):
    found = (pick.choice(FLAGS) + expression(pick, pick.randint(1, 3)) for _ in range(count))
    return list(filter(is_valid, found))


def is_found(source, text):
    return search(source, text.strip()) or search(source, text.removeprefix("\ufeff").strip())


def scan(path, sources, encoding=None):
    reader, size = lines.LineReader(LocalFile(str(path)), LineFilter(sources), encoding), path.stat().st_size
    parts = [reader.whole_lines(Position(0), 0, size)]
    while parts[-1].more:
        parts.append(reader.whole_lines(parts[-1].position, parts[-1].count, size))
    return [line for part in parts for line in part.lines]


@pytest.mark.parametrize("seed", range(4))
def test_scanning_keeps_every_line_that_matches_under_its_own_number(tmp_path, seed):
    pick, path = random.Random(seed), tmp_path / "log"
    log = [b"first", *(b"".join(pick.choices(PIECES, k=pick.randint(0, 5))) for _ in range(250))]
    log += [b"a" + piece + b"b" for piece in PIECES] + PIECES
    path.write_bytes(b"".join(line + b"\n" for line in log))
    texts = [re.sub(rb"\x1b\[31m", b"", line).decode(errors="replace") for line in log]
    every = [(number, each) for number, text in enumerate(texts, 1) for each in redraws(text)]
    enclosed = [[f"a{atom}b"] for atom in ATOMS[seed::4] if is_valid(atom)]
    for sources in [*enclosed, *(patterns(pick, pick.choice([1, 1, 1, 2])) for _ in range(130))]:
        matching = {line for line in every if any(is_found(source, line[1]) for source in sources)}
        with mock.patch.multiple(lines, _SIFTED_BLOCK_BYTES=pick.choice([60, 300, 10_000]), TAIL_LINES=1):
            kept = scan(path, sources)
        assert matching <= set(kept) <= set(every), sources
        assert kept == sorted(kept, key=lambda line: line[0]) and kept[-1] == every[-1]


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("(?i)ok", "O\u212a"),
        ("(?i)o\u212a", "ok"),
        ("(?i)fail", "FA\u0130L"),
        ("(?i)pass", "pa\u017f\u017f"),
        ("(?i)готово", "ГОТО\u1c80О"),
        ("(?:ready){e<=1}", "reedy"),
        ("[[:alpha:]]x", "ax"),
        ("xa{,3}b", "xaab"),
        (r"x\d{3}y", "x1\u06612y"),
        (r"a\sb\wc", "a\u2003béc"),
        (r"\Bé", "aé"),
        ("(?i)x[j-l]{3}y", "xJk\u212ay"),
        ("a.{2}b", "a\U0001f600\U0001f600b"),
        ("<a{40}>", f"<{'a' * 40}>"),
        (r"<(\w+) \1>", "<ab ab>"),
        ("^(?=.*b)(?=.*a)", "a b"),
        ("^ready", "\ufeffready"),
        ("^$", ""),
    ],
)
def test_a_match_without_the_patterns_own_letters_is_kept(pattern, line):
    assert is_found(pattern, line)
    assert LineFilter([pattern]).matching_lines(f"-\n{line}\n".encode(), 1) == [(2, line)]


@pytest.mark.parametrize("pattern", [r"^\d+$", r"\A\d", r"(?-m:^)\d", r"(?<!\s)\d\d", r"\d\s*+$"])
def test_a_line_is_matched_without_its_margins_or_its_neighbours(pattern):
    kept = LineFilter([pattern]).matching_lines("42\n-\n  42 \r\n\u00a042\u00a0\n -\n".encode(), 1)
    assert kept == [(1, "42"), (3, "  42 "), (4, "\u00a042\u00a0")]


def test_only_the_matches_and_the_tail_are_handed_on(tmp_path):
    (tmp_path / "log").write_bytes(b"noise\n" * 100 + b"ready\n" + b"not ready\n" * 100)
    assert [number for number, _ in scan(tmp_path / "log", ["^ready"])] == [101, *range(202 - TAIL_LINES, 202)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_line_is_scanned_decoded_and_without_its_colours(tmp_path, encoding):
    (tmp_path / "log").write_bytes(("-\r\npr\x1b[1mêt\x1b[0m\r\n" + "-\r\n" * 50).encode(encoding))
    assert scan(tmp_path / "log", ["^prêt$"], encoding)[0] == (2, "prêt")


def test_a_line_longer_than_a_block_is_scanned(tmp_path):
    (tmp_path / "log").write_bytes(b"-\nStarted " + b"." * 600_000 + b" in 3\n" + b"-\n" * 50)
    assert scan(tmp_path / "log", [r"Started .* in \d"])[0][0] == 2


def test_a_pattern_that_is_in_every_line_keeps_them_all():
    assert len(LineFilter([r"\w"]).matching_lines(b"many letters\n" * 5000, 1)) == 5000


@pytest.mark.parametrize(
    "pattern",
    [
        r"Started .* in \d+",
        r"\b(ERROR|FATAL)\b",
        "(?i)out of memory",
        "[0-9]{12}",
        "status=5[0-9]{2}|in [0-9]+ s",
        r"(?<![a-z])[A-Z][a-z]+\s[A-Z]",
        "^Served",
        r"^(?=.*ready)(?!.*not)",
    ],
)
def test_usual_patterns_leave_no_usual_line_to_confirm(pattern):
    block = "09:30:00 INFO Served /café/12 in 31 ms status=200\n".encode() * 3
    assert block_scanner((prefilter(pattern),)).match_ends(block) == []


def test_hyperscan_is_used_where_it_is_installed(scanner):
    assert type(block_scanner((prefilter("ready"),))) is scanner


def test_hyperscan_is_not_given_what_it_may_take_long_to_compile():
    assert prefilter("a.{5000}b(?:c[de]{900}){90}f").size < 100
    assert type(block_scanner((prefilter("x.y" * 1000),))) is RegexScanner


def test_threads_can_share_a_scanner():
    shared, block = block_scanner((prefilter("ready"),)), (b"noise\n" * 2000 + b"ready\n") * 50
    with ThreadPoolExecutor(4) as pool:
        assert [len(ends or ()) for ends in pool.map(shared.match_ends, [block] * 40)] == [50] * 40


def test_a_regex_that_backtracks_is_left_to_the_judge():
    slow = "a" * 60 + "!"
    assert LineFilter([r"(a|aa)+(?!.)"]).matching_lines(f"-\n{slow}\n".encode(), 1) == [(2, slow)]


@pytest.mark.parametrize(("count", "imported"), [(1000, False), (100_000, True)])
def test_only_a_large_log_imports_a_scanner(count, imported):
    script = f"""
import sys
from watchtui._targets.log.line_filter import LineFilter
LineFilter(["ready"]).matching_lines(b"noise\\n" * {count}, 1)
print(any(name.endswith(("hyperscan", "block_scanner")) for name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{imported}\n"
