import os

import pytest

from watchtui._core.kinds.file import FileSpec
from watchtui._core.reading import MAX_READING_BYTES, Cause


async def test_a_missing_file_has_facts_too(targets):
    for path in ("none.json", "*.json", "out/*/a.json"):
        reading = await targets.read(FileSpec(path))
        assert (reading.failure.cause, reading.facts) == (Cause.MISSING, {"exists": False, "count": 0})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
async def test_text_is_the_same_however_it_was_saved(targets, tmp_path, encoding):
    (tmp_path / "a").write_text('{"état": 1}', encoding)
    assert (await targets.read(FileSpec("a"))).text == '{"état": 1}'


async def test_a_glob_means_its_newest_match_even_in_an_oddly_named_folder(targets, tmp_path):
    folder = tmp_path / "run[1]"
    folder.mkdir()
    for name, time in {"a": 10, "b": 30, "c": 20}.items():
        (folder / name).write_text(name)
        os.utime(folder / name, (time, time))
    (folder / "d").symlink_to("nowhere")
    reading = await targets.read(FileSpec("?"), folder=folder)
    assert (reading.text, reading.facts["count"], reading.facts["path"]) == ("b", 3, str(folder / "b"))


async def test_a_name_that_exists_is_not_taken_as_a_glob(targets, tmp_path):
    (tmp_path / "r[1]").write_text("literal")
    (tmp_path / "r1").write_text("glob")
    assert (await targets.read(FileSpec("r[1]"))).text == "literal"


async def test_home_is_the_watchs_own(targets, tmp_path):
    (tmp_path / "a").write_text("x")
    assert (await targets.read(FileSpec("~/a"), folder="/", env={"HOME": str(tmp_path)})).text == "x"


@pytest.mark.parametrize(("make", "words"), [(os.mkdir, "a folder"), (os.mkfifo, "a named pipe")])
async def test_what_is_not_a_plain_file_exists_but_is_never_read(targets, tmp_path, make, words):
    make(tmp_path / "odd")
    assert (await targets.read(FileSpec("odd"), needs_content=False)).failure is None
    failure = (await targets.read(FileSpec("odd"))).failure
    assert failure.cause is Cause.DENIED and words in failure.text


async def test_a_file_over_the_limit_has_a_size_but_no_content(targets, tmp_path):
    (tmp_path / "big").touch()
    os.truncate(tmp_path / "big", MAX_READING_BYTES + 1)
    assert (await targets.read(FileSpec("big"), needs_content=False)).facts["size"] == MAX_READING_BYTES + 1
    assert (await targets.read(FileSpec("big"))).failure.cause is Cause.DENIED


@pytest.mark.parametrize(("call", "path"), [("stat", "a"), ("scandir", "*.json")])
async def test_no_permission_does_not_pass_for_absence(targets, monkeypatch, call, path):
    def forbidden(*_):  # a real chmod would not stop root
        raise PermissionError(13, "Permission denied")

    target = targets.open(FileSpec(path))
    with monkeypatch.context() as patch:
        patch.setattr(os, call, forbidden)
        reading = await target.read()
    assert (reading.failure.cause, reading.facts) == (Cause.DENIED, {})
