"""watchtui as users get it: installed outside the checkout, from a wheel or a git URL."""

import json
import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import watchtui
from tests.support.program import clean_environment
from tests.support.servers.locating import find

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.xdist_group("packaging")


def run(*argv, cwd):
    env = clean_environment() | {"PYTHONPATH": "", "GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """Built by way of the sdist, so that what the sdist lacks is missed too."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of its own that holds the working tree, committed or not."""
    git = [find("git"), "--git-dir", folder / "source.git"]
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", "--bare", cwd=folder)
    run(*git, "--work-tree", ROOT, "add", ".", cwd=ROOT)
    run(*git, "--work-tree", ROOT, *author, "commit", "-m", "The working tree", cwd=ROOT)
    return f"git+{(folder / 'source.git').as_uri()}"


def site_packages(prefix):
    return Path(sysconfig.get_path("purelib", "venv", vars={"base": prefix}))


@pytest.fixture(scope="module", params=[wheel, git_url])
def prefix(request, tmp_path_factory):
    """A new virtual environment with watchtui in it. It borrows our dependencies, so nothing is downloaded."""
    folder = tmp_path_factory.mktemp("install")
    prefix = folder / "venv"
    venv.create(prefix, symlinks=True)
    (site_packages(prefix) / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run(prefix / "bin/python", "-m", "pip", "install", *offline, request.param(folder), cwd=folder)
    return prefix


def test_the_installed_copy_is_the_one_that_is_imported(prefix, tmp_path):
    location = run(prefix / "bin/python", "-c", "import watchtui; print(watchtui.__file__)", cwd=tmp_path)
    assert Path(location.strip()).is_relative_to(prefix)


def test_the_command_tells_its_version(prefix, tmp_path):
    assert watchtui.__version__ in run(prefix / "bin/watchtui", "--version", cwd=tmp_path)


def test_the_command_waits_for_a_url(prefix, tmp_path, web):
    url = web.script("/job", {"done": False}, {"done": True})
    flags = ["--http", url, "--until", "done", "--every", "0.1", "--timeout", "30", "--json"]
    record = json.loads(run(prefix / "bin/watchtui", "wait", *flags, cwd=tmp_path))
    assert (record["state"], record["polls"]) == ("done", 2)


def test_a_type_checker_finds_the_wrong_keywords_of_a_program_that_uses_the_api(prefix, tmp_path):
    lines = [
        "import datetime, pathlib, watchtui",
        "watchtui.wait(pathlib.Path('a'), timeout=datetime.timedelta(1), until=lambda n: n, call=int).polls + 1",
        "watchtui.wait('db:1', timeot=5)",
        "watchtui.wait('db:1', timeout=[5])",
        "watchtui.add(call=int).id",
        "watchtui.wiat",
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    argv = [sys.executable, "-m", "mypy", "--strict", "--python-executable", prefix / "bin/python", "use.py"]
    said = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"^use.py:(\d+): error", said, re.MULTILINE) == ["3", "4", "5", "6"], said


def test_stylesheets_and_presets_are_installed(prefix):
    data = {path.relative_to(ROOT) for path in ROOT.glob("watchtui/**/[!.]*") if path.is_file()}
    data = {path for path in data if path.suffix not in (".py", ".pyc")}
    assert {".tcss", ".yaml"} <= {path.suffix for path in data}
    assert [path for path in data if not (site_packages(prefix) / path).is_file()] == []


def test_the_themes_are_installed_inside_the_package(prefix):
    themes = {path.name for path in ROOT.glob("themes/*.yaml")}
    assert themes
    assert {path.name for path in site_packages(prefix).glob("watchtui/_ui/bundled_themes/*.yaml")} == themes
