import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
MANUAL = sorted(page for page in DOCS.rglob("*.md") if page.parent.name != "generated")
PAGES = [ROOT / "README.md", *MANUAL, *ROOT.glob("examples/*/*.md"), *ROOT.glob("sdk/*/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, name, anchor))
    assert broken == []


def test_the_index_lists_every_page():
    index = (DOCS / "index.md").read_text()
    names = [page.relative_to(DOCS).as_posix() for page in MANUAL]
    assert [name for name in names if f"({name})" not in index] == ["index.md"]
