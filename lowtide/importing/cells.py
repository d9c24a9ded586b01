"""What every reader of a sheet's cells must know about them."""

from collections.abc import Iterator

from lowtide.errors import UserError

Lines = Iterator[tuple[int, list[str]]]


class SheetError(UserError, ValueError):
    """The file as a whole cannot be read."""


class Number(str):
    """A cell that a workbook held as a number, so its point is certainly a decimal point."""


class Linked(str):
    """A cell that shows this text and leads to `link`."""

    link: str


def link_in(cell: str) -> str:
    """A cell that shows a link means that one: Excel keeps the old target when it is retyped."""
    return cell.link if isinstance(cell, Linked) and not cell.startswith("http") else cell
