"""Builds regular expressions that search for many texts at once."""

import re
from collections import defaultdict
from collections.abc import Callable


def alternatives(endings: dict[str, str], write: Callable[[str], str] = re.escape) -> str:
    """A pattern for the longest of some texts, each followed by its own ending.

    It is a tree of their letters, so that the engine tries a few texts at each place and not all.
    `write` gives the pattern for one letter.
    """
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for text, ending in endings.items():
        if text:
            groups[text[0]][text[1:]] = ending
    branches = [write(first) + alternatives(rests, write) for first, rests in groups.items()]
    branches += [endings[""]] if "" in endings else []
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches) or '(?!)'})"
