"""Checks that each relative link in the repository's Markdown leads to a file, and to a heading if it names one."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit


def prose(page: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are outside code blocks."""
    in_code = False
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), 1):
        in_code ^= line.lstrip().startswith("```")
        if not in_code:
            yield number, line


def anchors(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    headings = (line.lstrip("#").strip() for _, line in prose(page) if re.match("#+ ", line))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults(page: Path) -> Iterator[str]:
    for number, line in prose(page):
        for link in re.findall(r"\]\(([^)\s]+)", re.sub("`[^`]*`", "", line)):
            url = urlsplit(link)
            if url.scheme:
                continue
            target = page.parent / unquote(url.path) if url.path else page
            if not target.exists():
                yield f"{page}:{number}: {link} names no file"
            elif url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target):
                yield f"{page}:{number}: {link} names no heading"


if __name__ == "__main__":
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.md"]
    pages = map(Path, subprocess.check_output(command, text=True).splitlines())
    sys.exit("\n".join(fault for page in pages if page.exists() for fault in faults(page)) or None)
