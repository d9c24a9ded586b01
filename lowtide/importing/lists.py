"""A file with no header: a list of links, or any text with links in it."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from w3lib.encoding import html_to_unicode

from lowtide.alerts.rules import Follow
from lowtide.importing.cells import SheetError, link_in
from lowtide.importing.entries import Entry, Rejected, Wish
from lowtide.importing.sheets import Sheet

_BYTES_MAX = 20 << 20
_LINE_MAX = 1 << 20
_LINK = re.compile(r'(?i)https?://(?:(?![,;|]https?://|\]\()[^\s"<>])+')
_AMOUNT = r'["$€£ ]{0,3}\d[\d.,]{0,20}["%$€£ ]{0,3}'
# A bare number after other words is part of the product's name, as in "Trail Shoe 90".
_TARGET = re.compile(
    rf"[,;|\t]{_AMOUNT}(?:$|[,;|\t])|://\S{{1,4096}} {_AMOUNT}$| (?=[^a-z]{{0,24}}[%$€£]){_AMOUNT}$"
)
# Some shops put numbers between commas in a page's name, as in /kettle,12,34.html.
_PAGE_NAME = re.compile(r"(?i),[\w,-]{1,200}\.(?:html?|php|aspx?)\b")
_BRACKETS = {")": "(", "]": "["}


def read_list(file: IO[bytes], encoding: str, no_header: SheetError) -> Iterator[Entry]:
    """Raises `no_header` for a file that is no list either."""
    above, started = "", False
    for number, text in _lines(file, encoding):
        if len(text) > _LINE_MAX:
            raise SheetError(f"line {number} has over {_LINE_MAX:,} characters")
        links = [_trimmed(link) for link in _LINK.findall(text)]
        if started:
            yield from _entries(number, text, links)
        elif not links:
            above = text if text.strip() else above
        elif _heads(above, text):
            raise SheetError(f"{no_header}; head it `url`")
        else:
            started = True
            yield from _entries(number, text, links)
    if not started:
        raise no_header


def _lines(file: IO[bytes], encoding: str) -> Iterator[tuple[int, str]]:
    if not (size := file.seek(0, io.SEEK_END)):
        return
    # This refuses a wrong encoding, which may be the only reason that no header was found.
    sheet = Sheet(file, {}, [], encoding=encoding)
    if zipfile.is_zipfile(file):
        yield 1, "\t".join(map(link_in, sheet.first))
        yield from ((row.line, "\t".join(map(link_in, row.values))) for row in sheet)
    elif size > _BYTES_MAX:
        raise SheetError(f"a file of over {_BYTES_MAX >> 20} MB needs a header, such as `url`")
    else:
        file.seek(0)
        _, text = html_to_unicode(f"text/plain; charset={encoding}", file.read())
        yield from enumerate(text.splitlines(), 1)


def _heads(above: str, row: str) -> bool:
    """Whether this is a sheet whose headings are unknown. As a list, it would lose its targets."""
    return not above.startswith("#") and any(
        0 < above.rstrip(f"{mark} ").count(mark) <= row.count(mark)
        and any(_LINK.fullmatch(cell.strip('" ')) for cell in row.split(mark))
        for mark in ",;\t"
    )


def _entries(number: int, text: str, links: list[str]) -> list[Entry]:
    where = f"line {number}"
    if links and _TARGET.search(_PAGE_NAME.sub("", text.strip())):
        return [Rejected(where, "to give targets, start the file with the header `url,target`")]
    if any("\ufffd" in link for link in links):
        return [Rejected(where, "it is not UTF-8 text; name its encoding, such as cp1252")]
    if not links and text.strip(" \t,;") and not text.startswith(("#", "```")):
        return [Rejected(where, "it has no link that starts with http:// or https://")]
    return [Wish(where, link, Follow()) for link in dict.fromkeys(links)]


def _trimmed(link: str) -> str:
    """Without the punctuation or markup of the text around it."""
    link = link.replace("&amp;", "&")
    surplus = {close: link.count(close) - link.count(open) for close, open in _BRACKETS.items()}
    end = len(link)
    while (last := link[end - 1]) in ".,;:!|'`”’" or surplus.get(last, 0) > 0:
        surplus[last], end = surplus.get(last, 0) - 1, end - 1
    return link[:end]
