"""A database that is damaged, newer or not ours is refused by every command, and not one byte of it changes."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.stored import sql

COMMANDS = [
    *(["list"], ["show", 1], ["events"], ["wait", "--id", 1], ["cancel", 1], ["delete", 1], ["extend", 1, "1m"]),
    *(["add", "--file", "x", "--timeout", "1m"], ["run", "--until-idle"]),
]


def newer(path):
    sql("PRAGMA user_version = 99")


def newer_and_crashed(path):
    """Its last writes are still in the log, which an ordinary connection would fold in as it closes."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA user_version = 99")
        left = {file: file.read_bytes() for file in (path, path.with_name(path.name + "-wal"))}
    for file, content in left.items():
        file.write_bytes(content)


def overwritten(path):
    path.write_bytes(b"not a database " * 500)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:10_000])


def one_bad_page(path):
    """In a table that most commands have no reason to read."""
    [(page, size)] = sql("SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'changes'")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


def foreign(path):
    path.unlink()
    sql("CREATE TABLE recipes (name)")


HARMS = {
    newer: "from a newer release",
    newer_and_crashed: "from a newer release",
    overwritten: "is damaged",
    cut_short: "is damaged",
    one_bad_page: "is damaged",
    foreign: "not a watchtui database",
}


@pytest.mark.parametrize("harm", HARMS)
def test_it_is_refused_and_left_untouched_until_it_is_restored(program, harm, tmp_path):
    program.add("--no-start", file=".", timeout="1h")
    path = program.home / "watchtui.db"
    backup = shutil.copy(path, tmp_path)
    harm(path)

    def contents():
        return {file.name: file.read_bytes() for file in program.home.glob("watchtui.db*") if file.suffix != ".db-shm"}

    before = contents()
    for command in COMMANDS:
        result = program.run(*command)
        assert (result.code, HARMS[harm] in result.err, "left untouched" in result.err) == (2, True, True), result
    doctor, status = program.run("doctor"), program.run("status")
    assert (doctor.code, HARMS[harm] in doctor.out) == (1, True)
    assert harm is one_bad_page or HARMS[harm] in status.err
    assert contents() == before

    for file in program.home.glob("watchtui.db*"):
        file.unlink()
    shutil.copy(backup, path)
    assert program.run("wait", "--id", 1).code == 0
