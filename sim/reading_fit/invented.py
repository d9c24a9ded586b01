"""Invents small product pages with decoy amounts and faulty metadata, for the faults that saved
pages show too seldom to learn from."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random

from lowtide.reading.scoring.captions import AMOUNT
from sim.reading_fit.captions import Captions

URL = "https://shop.example/p/item"

_RATIOS = {"lower": (0.55, 0.95), "small": (0.03, 0.3), "higher": (1.1, 2.2), "any": (0.3, 3)}
_MONEY = (("USD", "${}"), ("EUR", "{} €"), ("GBP", "£{}"), ("PLN", "{} zł"))
_BUY = "<button>Add to cart</button>"
_FILLER = "<p>Made to last.</p>"
_NAME = "Alder Desk Lamp"


def decoy_amount(dice: Random, price: Decimal, kind: str) -> Decimal:
    return round(price * Decimal(dice.uniform(*_RATIOS[kind])), 2)


def strange_caption(dice: Random) -> str:
    """Words of no language, which stand for all those that the reader has never met."""
    words = [
        "".join(
            dice.choice("bdgklmnprstv") + dice.choice("aeiou") for _ in range(dice.randint(2, 4))
        )
        for _ in range(dice.randint(1, 3))
    ]
    words.insert(dice.choice((0, len(words), len(words))), AMOUNT)
    return " ".join(words)


def line(dice: Random, caption: str, money: str, named: bool) -> str:
    """An amount and its words, in one of the usual markups. `named` calls it a price."""
    name = ' class="price"' if named else ""
    before, _, after = (part.strip() for part in caption.partition(AMOUNT))
    form = dice.choice(
        (
            "<p{name}>{before} {money} {after}</p>",
            "<div>{before} <span{name}>{money}</span> {after}</div>",
            "<div>{before} <b{name}>{money}</b> {after}</div>",
            "<div{name}><span>{before}</span> <span>{money}</span> <small>{after}</small></div>",
            "<div><div>{before}</div><div{name}>{money}</div><div>{after}</div></div>",
        )
    )
    return form.format(name=name, before=before, money=money, after=after)


@dataclass
class Draft:
    """A page in the making. `answer` is None once the page has no price."""

    dice: Random
    captions: Captions
    price: Decimal
    currency: str
    form: str
    named: bool
    answer: Decimal | None
    lines: list[str] = field(default_factory=list)
    offers: list[dict[str, object]] = field(default_factory=list)
    button: str = _BUY
    head: str = ""
    below: str = ""
    url: str = URL
    name: str = _NAME  # in the metadata
    may_learn: bool = False  # whether the shop's other pages would tell its amounts apart

    def money(self, amount: Decimal | None = None) -> str:
        return self.form.format(amount or self.price)

    def other(self, kind: str) -> Decimal:
        return decoy_amount(self.dice, self.price, kind)

    def plain(self, amount: Decimal | None = None) -> str:
        return f"<p{' class=price' * self.named}>{self.money(amount)}</p>"

    def declare(self, amount: object, chance: float = 1, **more: object) -> None:
        if self.dice.random() < chance:
            self.offers.append({"price": str(amount), "priceCurrency": self.currency, **more})

    def show_price(self) -> None:
        caption = self.dice.choice(self.captions["price"]) if self.dice.random() < 0.4 else AMOUNT
        caption = strange_caption(self.dice) if self.dice.random() < 0.03 else caption
        shown = line(self.dice, caption, self.money(), self.named)
        if self.dice.random() < 0.12:
            # A remark that is complete in itself, though its words are those of another amount.
            remark = self.dice.choice(self.captions["small"]).replace(AMOUNT, "")
            shown = f"<div>{shown}<div>{remark}</div></div>"
        self.lines.append(shown)

    def add_decoy(self) -> Decimal:
        kind = self.dice.choice(("lower", "lower", "small", "small", "higher", "any"))
        amount, caption = self.other(kind), self.dice.choice(self.captions[kind])
        caption = strange_caption(self.dice) if self.dice.random() < 0.2 else caption
        named = self.dice.random() < (0.6 if self.named else 0.1)
        at = self.dice.randint(0, len(self.lines))
        self.lines.insert(at, line(self.dice, caption, self.money(amount), named))
        return amount

    def tiles(self, count: int, first: Decimal | None = None) -> str:
        amounts = [first or self.other("any"), *(self.other("any") for _ in range(count - 1))]
        tile = "<li><a href=/p/{0}>Thing {0}</a><p class=price>{1}</p></li>"
        return f"<ul>{''.join(tile.format(n, self.money(a)) for n, a in enumerate(amounts))}</ul>"

    def html(self) -> str:
        dice, head = self.dice, self.head
        if self.offers:
            product = {"@type": "Product", "name": self.name, "offers": self.offers}
            head += f'<script type="application/ld+json">{json.dumps(product)}</script>'
        gaps = [_FILLER * dice.choice((0, 0, 0, 1, 4)) for _ in range(2)]
        box = gaps[0] + "".join(self.lines) + gaps[1] + self.button
        layout = dice.choices(
            (
                "<title>{0}</title><main><div><h1>{0}</h1>{1}</div>{2}</main>",
                "<title>{0}</title><main><h1>{0}</h1><div class=summary>{1}</div>{2}</main>",
                "<title>{0}</title><table><tr><td><b>{0}</b><tr><td>{1}</table>{2}",
                "<title>Shop</title><table><tr><td><font>{0}</font><tr><td>{1}</table>{2}",
            ),
            (8, 8, 1, 1),
        )[0]
        return head + layout.format(_NAME, box, self.below)


def _decoys(page: Draft) -> None:
    page.show_price()
    for _ in range(page.dice.choice((0, 1, 1, 1, 2, 3))):
        page.add_decoy()
    page.declare(page.price, 0.25)
    page.button = page.dice.choices((_BUY, "<button>Go</button>", "<p>Sold out</p>"), (8, 1, 1))[0]


def _decoy_declared(page: Draft) -> None:
    page.show_price()
    page.declare(page.add_decoy())


def _decoy_alone(page: Draft) -> None:
    page.add_decoy()
    page.declare(page.price, 0.4)
    page.answer = page.price if page.offers else None


def _sale(page: Draft) -> None:
    former = page.other("higher")
    form = page.dice.choice(
        (
            "<del>{old}</del> <ins>{new}</ins>",
            "<span>{new}</span> <s>{old}</s>",
            "<span class=old-price>{old}</span> <span>{new}</span>",
            "<span class=a>{old}</span><span class=b>{new}</span>",
            "<span>{new}</span><span>{old}</span>",
            "Was {old}, now {new}",
        )
    )
    box = form.format(old=page.money(former), new=page.money())
    page.lines.append(f"<p{' class=price' * page.named}>{box}</p>")
    page.declare(page.dice.choice((page.price, former)), 0.6)
    if "class=a" in form and page.offers and page.offers[0]["price"] == str(former):
        page.answer = former  # the lower one that follows is as likely for members


def _with_and_without_tax(page: Draft) -> None:
    net = round(page.price / Decimal(page.dice.choice(("1.19", "1.2", "1.25"))), 2)
    form = page.dice.choice(
        (
            "<p class=price>{net} ex VAT</p><p class=price>{gross} inc VAT</p>",
            "<p>{gross} inkl. MwSt.</p><p>{net} netto</p>",
            "<p class=price>{net} <small>({gross} incl. tax)</small></p>",
        )
    )
    page.lines.append(form.format(net=page.money(net), gross=page.money()))
    page.declare(page.dice.choice((net, page.price)), 0.7)


def _stale_metadata(page: Draft) -> None:
    page.named = True
    page.show_price()
    net = round(page.price / Decimal("1.2"), 2)
    page.declare(
        page.dice.choice((page.other("higher"), page.other("lower"), net, 1, page.price * 1000))
    )


def _only_declared(page: Draft) -> None:
    dice = page.dice
    page.button = dice.choice((_BUY, ""))
    match dice.randrange(9):
        case 0:
            page.offers.append(
                {"lowPrice": str(page.price), "highPrice": str(page.other("higher"))}
            )
        case 1:
            page.declare(dice.choice(("0.01", "999999", "1")))
            page.answer = None
        case 2 | 3:
            cents = dice.random() < 0.4
            page.answer = None if cents else page.price
            value = int(page.price * 100) if cents else float(page.price)
            state = json.dumps({"product": {"name": _NAME, "price": value}})
            page.head = f'<script type="application/json">{state}</script>'
        case 4:
            page.lines.append(f'<shop-price price="{page.price}"></shop-price>')
        case 5:
            page.declare(page.other("lower"), itemCondition="UsedCondition")
            page.declare(page.price)
        case _:
            page.declare(page.price)


def _variants(page: Draft) -> None:
    dice, others = page.dice, [page.other("lower"), page.other("higher")][: page.dice.randint(1, 2)]
    amounts = dice.sample([page.price, *others], len(others) + 1)
    for number, amount in enumerate(amounts):
        page.declare(amount, sku=f"v{number}", url=f"?variant={number}")
    match dice.randrange(4):
        case 0 | 1:
            page.url += f"?variant={amounts.index(page.price)}"
            page.lines.append(dice.choice((page.plain(amounts[0]), page.plain(amounts[0]), "")))
        case 2:
            page.answer = amounts[0]
        case _:
            page.show_price()


def _picker(page: Draft) -> None:
    amounts = page.dice.sample([page.price, page.other("lower"), page.other("higher")], 3)
    form, chosen = page.dice.choice(
        (
            ("<label><input type=radio {}>Size {} <span class=price>{}</span></label>", "checked"),
            ("<div class='tab {}'>Model {} <span class=price>{}</span></div>", "active"),
        )
    )
    has_main = page.dice.random() < 0.3
    page.lines += [page.plain()] * has_main
    for number, amount in enumerate(amounts):
        is_chosen = amount == page.price and not (has_main and page.dice.random() < 0.5)
        page.lines.append(form.format(chosen * is_chosen, number, page.money(amount)))
    page.declare(min(amounts), 0.2)


def _hidden(page: Draft) -> None:
    page.show_price()
    other = page.other(page.dice.choice(("lower", "higher")))
    page.lines.insert(page.dice.randint(0, 1), f"<div hidden>{page.plain(other)}</div>")


def _equals(page: Draft) -> None:
    """Nothing on the page tells which is the price, so the fit learns to be unsure."""
    other = page.other(page.dice.choice(("lower", "higher")))
    page.lines += page.dice.sample([page.plain(), page.plain(other)], 2)
    page.lines.insert(1, _FILLER)
    page.may_learn = True


def _unexplained(page: Draft) -> None:
    """What tells two amounts apart is out of the reader's sight, and either may be marked up."""
    for amount in page.dice.sample([page.price, page.other("lower")], 2):
        page.lines += [
            _FILLER,
            line(page.dice, AMOUNT, page.money(amount), page.dice.random() < 0.5),
        ]
    page.may_learn = True


def _unread(page: Draft) -> None:
    """The price is drawn or loaded later, so the only amount is that of something else."""
    page.answer = None
    page.lines.append(page.dice.choice(("<p class=price></p>", "<img src=price.png>")))
    page.lines.append(line(page.dice, strange_caption(page.dice), page.money(), page.named))


def _odd_price(page: Draft) -> None:
    form = page.dice.choice(
        (
            "<p class=price>{money} / m²</p>",
            "<p class=price>{money} ex VAT</p>",
            "<p class=price>Retail price: {money}</p>",
            "<p>Fast shipping</p><p class=price>{money}</p>",
            "<p class='price old'>{money}</p>",
            "<span class=old-price>{money}</span>",
            "<p class=price>{money} – {high}</p>",
            "<p>{money} – {high}</p>",
            "<p class=price>{bare}</p>",
            "<p><span>{whole}</span><sup>{cents}</sup></p>",
        )
    )
    whole, cents = str(page.price).split(".")
    high = page.money(page.other("higher"))
    page.lines.append(
        form.format(money=page.money(), high=high, bare=page.price, whole=whole, cents=cents)
    )


def _not_for_sale(page: Draft) -> None:
    page.answer, page.button = None, ""
    match page.dice.randrange(7):
        case 5:
            page.lines += ["<p>Sold out</p>", f"<div><p>Lamp and shade</p>{page.plain()}</div>"]
        case 0:
            page.lines += ["<p>Price on request</p>", page.plain() * page.dice.randint(0, 1)]
            page.declare(page.price, 0.7 * (not page.lines[1]))
            page.button = page.dice.choice((_BUY, ""))
        case 1:
            page.lines.append("<p>This product is no longer available</p>")
            page.declare(page.price)
        case 2:
            page.lines += ["<p>Sold out</p>", _FILLER * page.dice.randint(4, 9), page.plain()]
        case 3:
            page.lines += ["<p>Sort by</p>", page.tiles(6, page.price)]
            page.declare(page.price, 0.7)
            page.button = page.dice.choice((_BUY, ""))
        case 4:
            page.lines.append("<p>Sold out</p>")
            page.below, page.name = page.tiles(4, page.price), "Thing 0"
            page.declare(page.price, 0.5)
        case _:
            page.lines.append(f"<p>We began in a garage with {page.money()} and a plan.</p>")


_KINDS: dict[Callable[[Draft], None], int] = {
    _decoys: 40,
    _decoy_declared: 5,
    _decoy_alone: 7,
    _sale: 10,
    _with_and_without_tax: 5,
    _stale_metadata: 6,
    _only_declared: 9,
    _variants: 6,
    _picker: 4,
    _hidden: 2,
    _equals: 6,
    _unexplained: 4,
    _unread: 3,
    _odd_price: 6,
    _not_for_sale: 8,
}


def invent(dice: Random, captions: Captions) -> Draft:
    price = Decimal(dice.randrange(800, 90_000)).scaleb(-2)
    page = Draft(dice, captions, price, *dice.choice(_MONEY), dice.random() < 0.6, price)
    dice.choices(list(_KINDS), list(_KINDS.values()))[0](page)
    if not page.below and dice.random() < 0.2:
        page.below = page.tiles(dice.randint(2, 6))
    return page
