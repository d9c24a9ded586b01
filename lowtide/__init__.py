"""Lowtide's library: the pure rules and page reading. No Ray, no database, no clock."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lowtide.catalog.likeness import match_score
    from lowtide.reading import ListPage, Reading, extract, extract_listing

__all__ = ["ListPage", "Reading", "extract", "extract_listing", "match_score"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that client commands start quickly.
    if name in __all__:
        home = "catalog.likeness" if name == "match_score" else "reading"
        return getattr(import_module(f"lowtide.{home}"), name)
    raise AttributeError(f"module 'lowtide' has no attribute {name!r}")
