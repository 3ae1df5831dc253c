"""Gives Sphinx what plain Markdown lacks, so that the pages need no directive of its own."""

import re
from pathlib import Path

from sphinx.application import Sphinx

_LINK = re.compile(r"\[([^\]]+)\]\((?!https?:)([^)#\s]+)[^)]*\)")
_SECTION = re.compile(r"^## (.*)\n((?:(?!## ).*\n)*)", re.MULTILINE)


def toctree(pages: list[str], option: str) -> str:
    return "\n".join(["", "```{toctree}", f":{option}", "", *pages, "```", ""])


def sidebar(index: str) -> str:
    """A group for each section of the index, with the pages that it links."""
    groups = ""
    for title, body in _SECTION.findall(index):
        pages = [f"{text} <{target}>" for text, target in _LINK.findall(body)]
        groups += toctree(pages, f"hidden:\n:caption: {title}")
    return groups


def without_source_links(text: str, page: Path, docs: Path) -> str:
    """The site holds only the manual, so a link to the source becomes that file's path."""

    def replace(link: re.Match[str]) -> str:
        target = (page.parent / link[2]).resolve()
        if target.is_relative_to(docs) or not target.exists():
            return link[0]
        path = target.relative_to(docs.parent).as_posix()
        return f"`{path}`" if link[1].strip("`/") == path else f"{link[1]} (`{path}`)"

    return _LINK.sub(replace, text)


def _adapt(app: Sphinx, name: str, source: list[str]) -> None:
    docs = Path(app.srcdir)
    source[0] = without_source_links(source[0], docs / name, docs)
    if name == app.config.root_doc:
        source[0] += sidebar(source[0])


def setup(app: Sphinx) -> None:
    app.connect("source-read", _adapt)
