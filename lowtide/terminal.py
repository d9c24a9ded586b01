"""Printing for people and for programs, shared by the gateway's commands and the simulator's."""

import json
import re
from collections.abc import Callable, Iterable, Sequence

import click

_PROGRESS_S = 2

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class Progress:
    """Prints to stderr, leaving out lines that come too soon after the last."""

    def __init__(self, seconds: Callable[[], float]) -> None:
        self._seconds, self._shown_s = seconds, seconds()

    def show(self, line: str, *, at_once: bool = False) -> None:
        if at_once or self._seconds() - self._shown_s >= _PROGRESS_S:
            self._shown_s = self._seconds()
            click.echo(line, err=True)


def plain(text: object) -> str:
    """A shop's text must not be able to move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+", " ", str(text))


def print_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *(["-" if cell is None else plain(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
