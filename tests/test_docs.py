"""The docs' examples are accepted, their links lead somewhere, and their maps match the tree."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from watchtui._core.phases import Phase

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "watchtui"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TARGETS = {"http", "tcp", "file", "log", "command", "process", "tool", "poll"}


def blocks(*languages):
    """The guide's examples, which the README repeats, and those for scripts are left to the tests that run them."""
    fenced = re.compile(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", re.MULTILINE | re.DOTALL)
    pages = [page for page in PAGES if page.name not in ("README.md", "guide.md", "scripts.md")]
    return [block for page in pages for block in fenced.findall(page.read_text())]


def having(*keys):
    return [block for block in blocks("yaml", "json") if yaml.safe_load(block).keys() & keys]


@pytest.fixture
def reader(program, web):
    """Someone who has saved the docs' manifests, and configured what the examples use."""
    for manifest in having("id"):
        name = yaml.safe_load(manifest)["id"]
        program.connector(name, manifest)
    program.config(
        channels={"ops": "json://localhost/ops"},
        connectors={name: {"base_url": "http://localhost"} for name in ("jenkins", "printer")},
    )
    program.env["CI_TOKEN"] = "a-token"
    # `changed()` and a remote `from: end` read their target when they are added, which must not leave this machine.
    ssh = program.folder / "bin/ssh"
    ssh.parent.mkdir()
    ssh.write_text('#!/bin/sh\nfor command; do :; done\nexec sh -c "$command"\n')
    ssh.chmod(0o755)
    program.env |= {"PATH": f"{ssh.parent}:{program.env['PATH']}", "http_proxy": web.base, "https_proxy": web.base}
    return program


def test_every_command_that_defines_a_watch_is_accepted_without_a_warning(reader):
    lines = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if re.match("watchtui (add|wait) ", line)]
    results = [reader.run("add", "--no-start", *words[2:]) for words in commands]
    assert len(results) >= 10 and [result.err for result in results if result.code or result.err] == []


def test_every_definition_is_accepted_without_a_warning(reader):
    definitions = [block for block in having(*TARGETS) if yaml.safe_load(block).keys() & {"timeout", "timeout_sec"}]
    results = [reader.run("add", "--no-start", "-f", "-", stdin=block) for block in definitions]
    assert len(results) >= 7 and [result.err for result in results if result.code or result.err] == []


def test_every_config_is_accepted(reader):
    configs = having("channels", "connectors", "theme")
    assert len(configs) >= 6
    for config in configs:
        reader.config(config)
        result = reader.run("add", "--no-start", "--file", "flag", "--timeout", "1m")
        assert result.code == 0, result.err


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def named_on_the_map():
    """The code spans of docs/architecture.md, outside its fenced blocks."""
    prose = re.sub(r"^```.*?^```", "", (ROOT / "docs/architecture.md").read_text(), flags=re.MULTILINE | re.DOTALL)
    return re.findall(r"`([^`]+)`", prose)


def test_every_path_that_the_map_names_exists():
    paths = [name for name in named_on_the_map() if re.fullmatch(r"[\w./-]*(/|\.py)|\w*/[\w./-]+", name)]
    assert len(paths) >= 50
    assert [path for path in paths if not ((SOURCE / path).exists() or (ROOT / path).exists())] == []


def test_every_package_is_on_the_map():
    packages = {f"{init.parent.relative_to(SOURCE)}/" for init in SOURCE.glob("*/**/__init__.py")}
    assert "_core/verdicts/" in packages
    assert packages - set(named_on_the_map()) == set()


def test_every_name_that_the_map_places_in_a_file_is_defined_there():
    places = re.findall(r"`(\w+)`\sin\s`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert len(places) >= 10
    for name, path in places:
        definition = rf"^((async )?def |class )?{name}\b"
        assert re.search(definition, (SOURCE / path).read_text(), re.MULTILINE), f"{name} in {path}"


def test_the_table_of_phases_has_every_phase():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Phases")[2].partition("\n## ")[0]
    assert re.findall(r"^\| ([a-z-]+) \|", table, re.MULTILINE) == list(Phase)


def test_every_folder_of_tests_is_described():
    folders = {path.relative_to(ROOT / "tests").parts[0] for path in ROOT.glob("tests/*/**/*.py")}
    assert folders == set(re.findall(r"`tests/(\w+)/`", (ROOT / "docs/testing.md").read_text()))


def test_the_readme_lists_every_page_and_links_the_guide_first():
    readme = (ROOT / "README.md").read_text()
    assert re.findall(r"\(docs/([\w-]+\.md)", readme)[0] == "guide.md"
    listed = re.findall(r"\(docs/([\w-]+\.md)", readme.partition("\n## Docs\n")[2])
    assert sorted(listed) == [page.name for page in PAGES[1:]]
