"""Reads a shop's page: what it costs, whether it is in stock, and the evidence for both."""

from importlib import import_module
from typing import TYPE_CHECKING

from lowtide.reading.hints import Hints
from lowtide.reading.model import (
    READER_VERSION,
    Candidate,
    Evidence,
    Fingerprint,
    ListedOffer,
    ListPage,
    PageKind,
    Reading,
    Variant,
)

if TYPE_CHECKING:
    from lowtide.reading.lists.reader import extract_listing
    from lowtide.reading.reader import extract
    from lowtide.reading.shortcut.fingerprint import fingerprint, unchanged

__all__ = [
    "READER_VERSION",
    "Candidate",
    "Evidence",
    "Fingerprint",
    "Hints",
    "ListPage",
    "ListedOffer",
    "PageKind",
    "Reading",
    "Variant",
    "extract",
    "extract_listing",
    "fingerprint",
    "unchanged",
]

# Loaded on first use, so that code which needs only the types does not compile the vocabulary.
_LAZY = {"extract": "reader"} | dict.fromkeys(("fingerprint", "unchanged"), "shortcut.fingerprint")
_LAZY["extract_listing"] = "lists.reader"


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    return value
