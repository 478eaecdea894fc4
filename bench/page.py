"""Puts results into docs/performance.md, where each part has a place between two comments."""

import re
from pathlib import Path

from bench.harness import ROOT

PAGE = ROOT / "docs" / "performance.md"


def fill(part: str, description: str, result: str, page: Path = PAGE) -> None:
    """Replaces a part's result. A part that has no place gets a section, from its description."""
    begin, end = f"<!-- bench {part} -->", "<!-- end -->"
    text = page.read_text()
    if begin not in text:
        title, _, method = description.strip().partition("\n")
        paragraphs = f"## {title.rstrip('.')}", method.strip(), f"{begin}\n{end}"
        text += "".join(f"\n{paragraph}\n" for paragraph in paragraphs if paragraph)
    page.write_text(re.sub(f"{begin}.*?{end}", lambda _: f"{begin}\n\n{result}\n\n{end}", text, flags=re.S))
