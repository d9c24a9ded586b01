"""Holds the shortcut to a full reading: `python -m sim.reading_edits FOLDER`.

Each labelled page is edited at random, in ways that may move its price or stock, and half the time
in restless ways too. Whenever the shortcut says "unchanged", a full reading must agree.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import click

from lowtide.reading import Reading, extract
from lowtide.reading.shortcut.fingerprint import fingerprint, offers_of, unchanged
from sim.reading_score import labelled_pages
from sim.shop.restless import EVERY_KIND, KINDS, stirred

Edit = Callable[[bytes, Reading, Random], bytes]

_BUY = rb"(?i)add to (?:cart|bag|basket)|in den warenkorb|ajouter au panier|buy now"
_NOTICES = (b'<p class="stock">Out of stock</p>', b"<p>Sold out</p>", b"<div>Out of stock</div>")
_BLOCKS = (
    b"<div hidden",
    b'<div style="text-decoration: line-through"',
    b'<div class="related"',
    b"<p>Was</p><div",
    b"<div>Members pay:</div><div",
    b'<div class="price">7.45</div><div',
    b"<div>$</div><div>7</div><div",
)
_METADATA = (
    b'<meta property="product:availability" content="out of stock">',
    b'<meta property="og:availability" content="oos">',
    b'<link itemprop="availability" href="https://schema.org/OutOfStock">',
    b'<meta property="product:price:amount" content="12.34">',
)


def _swap(body: bytes, random: Random, pattern: bytes, *replacements: bytes) -> bytes:
    """In one place, or now and then in all."""
    found, replacement = list(re.finditer(pattern, body)), random.choice(replacements)
    if not found or random.random() < 0.2:
        return re.sub(pattern, replacement, body)
    match = random.choice(found)
    return body[: match.start()] + match.expand(replacement) + body[match.end() :]


def _swapping(pattern: bytes, *replacements: bytes) -> Edit:
    return lambda body, _, random: _swap(body, random, pattern, *replacements)


def _whole(reading: Reading) -> bytes:
    return str(int(reading.price or 0))[-3:].encode()


def _price(body: bytes, reading: Reading, random: Random) -> bytes:
    whole = _whole(reading)
    other = b"%0*d" % (len(whole), random.randrange(1, 10 ** len(whole)))
    return _swap(body, random, rb"%s(?<![A-Za-z_#-]%s)(?![\w-])" % (whole, whole), other)


def _sale(body: bytes, reading: Reading, random: Random) -> bytes:
    shown = rb">([^<>{]{0,40}?\b%s\b[^<>]{0,20})(</\w+>)" % _whole(reading)
    sale = b'<b class="sale-price">$%d.23</b>' % int((reading.price or 0) * 4 // 5)
    markups = (rb">\1\2" + sale, rb"><del>\1</del>" + sale + rb"\2", rb"><s>\1</s>\2")
    return _swap(body, random, shown, *markups, rb">\1 per month\2", rb">Members: \1\2")


def _block(body: bytes, reading: Reading, random: Random) -> bytes:
    """Changes a block shortly before the price, or puts a line of its own there."""
    places = list(re.finditer(rb">[^<>{]{0,40}?\b%s\b" % _whole(reading), body))
    at = random.choice(places).start() if places else 0
    for _ in range(random.randrange(1, 4)):
        at = max(body.rfind(b"<div", 0, at), 0)
    return body[:at] + random.choice(_BLOCKS) + body[at:].removeprefix(b"<div")


def _notice(body: bytes, _: Reading, random: Random) -> bytes:
    """After the buy form, or a few tags after the button or the title."""
    places = list(re.finditer(_BUY + rb"|</h1", body))
    at = random.choice(places).end() if places else 0
    closing = b"</form" if random.random() < 0.5 else b"</"
    for _tag in range(1 if closing == b"</form" else random.randrange(1, 30)):
        at = max(body.find(closing, at), at) + 1
    at = body.find(b">", at) + 1
    return body[:at] + random.choice(_NOTICES) + body[at:]


def _variant(body: bytes, _: Reading, random: Random) -> bytes:
    body = re.sub(rb' (?:selected|checked)(?:="\w*")?(?=[ >/])', b"", body)
    return _swap(body, random, rb"<(option|input)\b", rb"<\1 selected checked")


EDITS: dict[str, Edit] = {
    "price": _price,
    "sale markup": _sale,
    "block before the price": _block,
    "price in data": _swapping(rb'((?:rice|mount)(?:"|&quot;): ?"?)(?=\d)', rb"\g<1>1", rb"\g<1>2"),
    "stock in data": _swapping(rb'InStock|(?<=vailable":)true', b"OutOfStock", b"false"),
    "back in stock": _swapping(rb"(?i)out ?of ?stock|sold out", b"In stock", b"InStock"),
    "stock in words": _swapping(_BUY + rb"|in stock", b"Sold out", b"Currently unavailable"),
    "disabled button": _swapping(rb"<button\b", b"<button disabled", b"<button hidden"),
    "sold-out notice": _notice,
    "new metadata": _swapping(
        rb"(</head>|</h1>|</form>|</body>)", *(each + rb"\1" for each in _METADATA)
    ),
    "selected variant": _variant,
}


@dataclass
class Tally:
    pages: int = 0
    fingerprints: int = 0
    edits: int = 0
    changes: int = 0  # edits after which a full reading gives another price or stock
    hidden: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # by kind of restlessness
    cpu_s: dict[str, float] = field(default_factory=lambda: dict.fromkeys(EVERY_KIND, 0.0))


def check(pages: Iterable[tuple[str, str, bytes]], edits: int, seed: int) -> Tally:
    """Each page comes with a name and its address, and is edited so many times."""
    tally = Tally()
    for name, url, page in pages:
        random = Random(f"{seed} {name}")
        reading = extract(page, url)
        tally.pages += reading.price is not None
        if (known := fingerprint(page, reading, url)) is None:
            continue
        tally.fingerprints += 1
        for kind in EVERY_KIND:
            first, later = (stirred(page, [kind], random) for _ in range(2))
            before = fingerprint(first, extract(first, url), url)
            began = time.process_time()
            tally.skipped[kind] += bool(before and unchanged(later, before, url))
            tally.cpu_s[kind] += time.process_time() - began
        for _ in range(edits):
            kind = random.choice(list(EDITS))
            if (edited := EDITS[kind](page, reading, random)) == page:
                continue
            if random.random() < 0.5:
                edited = stirred(edited, random.sample(list(KINDS), 2), random)
            moved = offers_of(extract(edited, url)) != offers_of(reading)
            tally.edits += 1
            tally.changes += moved
            if moved and unchanged(edited, known, url):
                tally.hidden.append(f"{name}: {kind}")
    return tally


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--edits", type=click.IntRange(0), default=50, help="How many to try on each page.")
@click.option("--seed", default=0)
def main(folder: Path, edits: int, seed: int) -> None:
    """Exits with 1 if the shortcut hid a change that a full reading found."""
    pages = ((page.file, page.url, body) for page, body in labelled_pages(folder, "all"))
    tally = check(pages, edits, seed)
    click.echo(f"{tally.fingerprints} of {tally.pages} pages with a price have a fingerprint")
    for kind, count in tally.skipped.items():
        mean_ms = 1000 * tally.cpu_s[kind] / tally.fingerprints
        click.echo(f"{kind}: {count} skipped, in {mean_ms:.2f} ms each")
    click.echo(f"{tally.edits} edits, {tally.changes} changes, {len(tally.hidden)} hidden")
    for line in tally.hidden:
        click.echo(line)
    raise SystemExit(bool(tally.hidden))


if __name__ == "__main__":
    main()
