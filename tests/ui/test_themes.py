import stat

import pytest
from textual.app import App
from textual.color import Color

from tests.support.dashboard import opened
from tests.support.waiting import soon
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._ui.theme_files import BACKGROUNDS, TEXT_COLOURS, contrast, read_theme
from watchtui._ui.themes import BUNDLED, DEFAULT_THEME, install_themes

BUNDLED_FILES = sorted(BUNDLED.glob("*.yaml"))

IN_POSTINGS_FORMAT = """\
name: lagoon  # the file's name doesn't count
primary: '#3f8fb0'
secondary: '#d9a05b'
accent: '#D96B5B'
background: '#0b1a20'
surface: '#12262e'
error: '#d9534f'
success: '#4fb477'
warning: '#e0c040'
author: Nobody
description: For a test.
homepage: https://example.com/lagoon
text_area: {cursor: reverse, gutter: 'bold #3f8fb0'}
url: {base: 'italic #3f8fb0'}
syntax: {json_key: '#3f8fb0'}
variable: {resolved: green}
method: {get: 'underline #3f8fb0'}
"""


@pytest.fixture
def own_theme(watchtui_home):
    def write(content, name="mine.yaml"):
        (watchtui_home / "themes").mkdir(exist_ok=True)
        (watchtui_home / "themes" / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


async def worn(configured=None, choose=None):
    """The theme that an app starts with, and the problems."""
    app = App()
    problems = install_themes(app, Home.find(), Config(theme=configured))
    async with app.run_test() as pilot:
        theme = app.current_theme
        if choose:
            app.theme = choose
            await pilot.pause()
    return theme, problems


def test_the_bundled_themes_include_light_ones_and_a_high_contrast_one():
    themes = {path.stem: read_theme(str(path)) for path in BUNDLED_FILES}
    assert len(themes) >= 6
    assert {DEFAULT_THEME, "nord", "high-contrast"} <= themes.keys()
    assert all(theme.name == name for name, theme in themes.items())
    assert not themes["paper"].dark


def test_contrast_is_the_wcag_ratio():
    assert contrast(Color.parse("black"), Color.parse("white")) == pytest.approx(21)
    assert contrast(Color.parse("white"), Color.parse("#767676")) == pytest.approx(4.54, abs=0.01)


@pytest.mark.parametrize("path", BUNDLED_FILES, ids=lambda path: path.stem)
def test_all_text_in_a_bundled_theme_is_readable_on_every_ground(path):
    theme = read_theme(str(path))
    colours = theme.to_color_system().generate() | theme.variables
    ratios = {
        (ink, ground): contrast(Color.parse(colours[ink]), Color.parse(colours[ground]))
        for ink in ("foreground", "text-muted", *TEXT_COLOURS, *(f"text-{ink}" for ink in TEXT_COLOURS))
        for ground in BACKGROUNDS
    }
    least = 7 if theme.name == "high-contrast" else 4.5
    assert {pair: ratio for pair, ratio in ratios.items() if ratio < least} == {}


async def test_with_nothing_configured_the_default_is_worn_and_nothing_is_written(watchtui_home):
    theme, problems = await worn()
    assert (theme.name, problems) == (DEFAULT_THEME, [])
    assert list(watchtui_home.iterdir()) == []


async def test_a_theme_in_postings_format_loads_unchanged(own_theme):
    own_theme(IN_POSTINGS_FORMAT, "anything.yml")
    theme, problems = await worn("lagoon")
    assert (theme.name, theme.primary, theme.dark, problems) == ("lagoon", "#3F8FB0", True, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_theme_loads_as_windows_saves_it_and_as_people_type_it(own_theme, encoding):
    own_theme('Name: Café Noir \r\nPrimary: " Teal"\r\nBackground: "#FFF"\r\n'.encode(encoding), "CAFE.YAML")
    theme, problems = await worn("CAFÉ NOIR")
    assert (theme.name, theme.primary, theme.dark, problems) == ("cafe-noir", "#008080", False, [])


async def test_a_users_theme_replaces_the_bundled_one_of_its_name(own_theme):
    own_theme("primary: red\n", "nord.yaml")
    theme, _ = await worn("nord")
    assert theme.primary == "#FF0000"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("name: mine\nprimary: #fff\n", 'line 2: an unquoted "#" starts a YAML comment'),
        ("primary: red\nerror: '#ggg'\n", 'line 2: error: "#ggg" is not a colour'),
        ("primary: rgb(1,2)\n", "is not a colour"),
        ("primary: red\nbackgrond: black\n", 'did you mean "background"?'),
        ("name: mine\n", '"primary" is missing'),
        ("primary: [red]\n", "expected text"),
        ("primary: red\ndark: very\n", "must be true or false"),
        ("- red\n", "expected keys and values"),
        ("", "holds one theme"),
    ],
)
async def test_a_bad_theme_gives_a_message_and_the_default(own_theme, content, complaint):
    own_theme(content)
    theme, problems = await worn("mine")
    assert theme.name == DEFAULT_THEME
    assert "mine.yaml" in problems[0]
    assert complaint in problems[0]
    assert "using the default theme" in problems[1]


async def test_a_misspelt_theme_names_the_nearest():
    theme, [problem] = await worn("nrod")
    assert theme.name == DEFAULT_THEME
    assert 'did you mean "nord"?' in problem


async def test_a_choice_is_remembered_privately(watchtui_home):
    await worn("nord", choose="paper")
    assert (await worn("nord"))[0].name == "paper"
    assert stat.S_IMODE((watchtui_home / "theme.json").stat().st_mode) == 0o600


async def test_a_theme_picked_in_the_dashboard_is_worn_the_next_time():
    async with open_database(Home.find()) as database:
        async with opened(database) as dashboard:
            await dashboard.press("t")
            await dashboard.shows("daylight")
            await dashboard.press(*"high-c")
            await dashboard.hides("daylight")
            await dashboard.shows("high-contrast")
            await dashboard.press("enter")
            await soon(lambda: dashboard.app.theme == "high-contrast")
        async with opened(database) as dashboard:
            assert dashboard.app.theme == "high-contrast"


async def test_the_dashboard_says_what_is_wrong_with_a_theme(own_theme):
    own_theme("primary: '[/red]'")
    async with open_database(Home.find()) as database, opened(database, theme="mine") as dashboard:
        await dashboard.toasted('"[/red]" is not a colour')


async def test_editing_the_config_after_a_choice_wins_for_good():
    await worn("nord", choose="paper")
    assert (await worn("ember"))[0].name == "ember"
    assert (await worn("nord"))[0].name == "nord"


@pytest.mark.parametrize("damage", [b"", b"[]", b"{}", b"\xff\xfe\x00"])
async def test_a_damaged_memory_of_the_choice_is_ignored(watchtui_home, damage):
    (watchtui_home / "theme.json").write_bytes(damage)
    theme, problems = await worn("nord")
    assert (theme.name, problems) == ("nord", [])
