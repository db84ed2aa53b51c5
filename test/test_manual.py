"""Whatever points into the manual finds its page and its heading."""

import re

from host_cache import ROOT
from markdown_it import MarkdownIt
from repository import files

DOCS = ROOT / "extras/docs"
PAGES = [path for path in files() if path.suffix == ".md"]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """Each link or picture within the repository, as a path and an anchor."""
    for child in (child for token in tokens(page) for child in token.children or ()):
        target = child.attrs.get("href") or child.attrs.get("src")
        if target and not re.match("https?:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = (found[i + 1].content for i, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def exists(path, anchor):
    return path.exists() and (not anchor or anchor in anchors(path))


def test_every_link_leads_somewhere():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert len(found) > 50
    assert [f"{page}: {path}#{to}" for page, path, to in found if not exists(path, to)] == []


def test_the_readme_leads_to_every_page():
    assert set(DOCS.rglob("*.md")) - {path for path, _ in links(ROOT / "README.md")} == set()


def test_the_pages_that_code_and_messages_name_exist():
    sources = [path for path in files() if path.relative_to(ROOT).parts[0] != "test"]
    named = [
        (source, name, anchor)
        for source in sources
        if source not in PAGES and "tests" not in source.relative_to(ROOT).parts
        for name, anchor in re.findall(
            r"([\w/-]+\.md)\b(?:#([\w-]+))?", source.read_text(errors="replace")
        )
    ]
    assert len(named) > 5
    assert [
        f"{source}: {name}#{anchor}"
        for source, name, anchor in named
        if not any(exists(base / name, anchor) for base in (ROOT, DOCS, source.parent))
    ] == []
