"""The manual points only at what exists."""

import re
from pathlib import Path

import pytest

from tidings_cli.__main__ import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def anchors(text):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def leads(link):
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        return target.exists() and (not anchor or anchor in anchors(PAGES[target]))

    assert [link for link in re.findall(r"\]\((?!https:)([^)\s]+)\)", PAGES[page]) if not leads(link)] == []


def test_the_readme_lists_every_page_and_the_manual_every_command():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]] == [
        "README.md"
    ]
    assert [name for name in COMMANDS if not re.search(rf"`{name}[ `]", PAGES[ROOT / "docs/cli.md"])] == []


def test_each_promise_names_tests_that_exist():
    named = re.findall(r"`(test_\w+)`", PAGES[ROOT / "docs/guarantees.md"])
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))

    assert len(named) >= 6
    assert [name for name in named if f"def {name}(" not in source] == []
