"""What the manual points to exists: pages, headings, source paths, commands and options."""

import re
from pathlib import Path

import click
import pytest

from gateway.cli import lowtide

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FOLDERS = ("lowtide", "storage", "actors", "sim", "gateway", "extension", "tests", "deploy")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.is_file()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


@each_page
def test_source_paths_exist(page):
    paths = re.findall(rf"[` ]((?:{'|'.join(FOLDERS)})/[\w./-]*)", page.read_text())
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:^|`|\$ )lowtide ([a-z][^`#\n]*)", page.read_text(), re.MULTILINE):
        command, words = lowtide, line.split()
        while isinstance(command, click.Group) and words:
            if not re.fullmatch(r"[a-z][a-z-]*", words[0]):
                break
            command = command.get_command(click.Context(command), words.pop(0))
            assert command, line
        if command.name != "ray":  # It passes its options on to Ray.
            known = {name for each in command.params for name in each.opts + each.secondary_opts}
            assert {word for word in words if word.startswith("--")} <= known | {"--help"}, line


def test_pointers_to_the_manual_lead_somewhere():
    files = [*ROOT.glob("*.*"), *(path for name in FOLDERS for path in (ROOT / name).rglob("*"))]
    for file in files:
        if file.suffix in (".py", ".js", ".md", ".toml", ".yml", ".yaml", ".service"):
            for pointer in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text()):
                assert (ROOT / pointer).is_file(), file
