"""The docs' generated parts are current, and whatever the docs link to or name exists."""

import re
from functools import cache

import pytest

from hubemu.faults import FAULTS
from tests.references import BLOCK, PAGES, PARTS, ROOT, refreshed

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them, but for the numbers of repeated headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@cache
def names_of_tests():
    names = set()
    for file in (ROOT / "tests").rglob("test_*.py"):
        defined = r"^(?:async )?(?:def |class )?(test_\w+|Test\w+)(?:\(|:| =)"
        names |= {file.name, *re.findall(defined, file.read_text("utf-8"), re.M)}
    return names


@each_page
def test_the_generated_parts_are_current(page):
    text = page.read_text("utf-8")
    assert text.count("<!-- generated") == len(BLOCK.findall(text)), "a comment is malformed"
    assert text == refreshed(text), "run `make docs`"


def test_each_generated_part_is_on_a_page():
    shown = {found[1:] for page in PAGES for found in BLOCK.findall(prose(page))}
    assert {name for name, _ in shown} == set(PARTS)
    assert {("faults", row.layer) for row in FAULTS.values()} <= shown


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {target for target, _ in links(readme)} == {readme}


@each_page
def test_named_tests_exist(page):
    named = re.findall(r"[`/](test_\w+(?:\.py)?|Test[A-Z]\w+)`", prose(page))
    assert set(named) - names_of_tests() == set()
