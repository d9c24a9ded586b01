"""Sentences, counts and tokens that differ at every visit."""

from collections.abc import Callable
from random import Random

_NAMES = ("Ada", "Bruno", "Chiara", "Dmitri", "Eleanor", "Femi")
_TOWNS = ("Leeds", "Porto", "San Antonio", "Graz", "Wellington")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_OPINIONS = (
    "Just what I was after.",
    "Good value, and delivery was quick.",
    "My second one. The first lasted six years of daily use and only went because I lost it.",
    "Smaller than I expected, but well made.",
)
_GOODS = ("Linen Apron", "Oak Tray", "Wool Throw", "Glass Jug", "Travel Mug")


def _recommendations(random: Random) -> str:
    cards = "".join(
        f'<li><a href="/goods/{random.randrange(10**6)}">{name}</a>'
        f"<span>${random.randrange(5, 200)}.99</span></li>"
        for name in random.sample(_GOODS, 3)
    )
    return f'<ul class="recommendations">{cards}</ul>'


def _carousel(random: Random) -> str:
    slides = "".join(
        f'<div class="slide"><a href="/p/{name.lower().replace(" ", "-")}">'
        f'<img src="/i/{random.getrandbits(48):x}.jpg" alt="{name}"><p>{name}</p>'
        f"<p>${random.randrange(5, 200)}.00</p></a></div>"
        for name in random.sample(_GOODS, 4)
    )
    return f'<section><h3>Customers also viewed</h3><div class="slider">{slides}</div></section>'


def _review(random: Random) -> str:
    stars = '<i class="star"></i>' * random.randrange(3, 6)
    return (
        f'<figure class="quote"><div>{stars}</div><blockquote>{random.choice(_OPINIONS)}'
        f"</blockquote><figcaption>{random.choice(_NAMES)}, verified buyer, "
        f"{random.randrange(1, 29)}/{random.randrange(1, 13)}/2026</figcaption></figure>"
    )


def _sale_clock(random: Random) -> str:
    cells = "".join(
        f'<div class="cell"><b>{random.randrange(limit):02}</b><small>{unit}</small></div>'
        for unit, limit in (("hrs", 24), ("min", 60), ("sec", 60))
    )
    return f'<div class="deal" data-ends="{random.randrange(10**12)}">Deal ends in{cells}</div>'


NOTICES: dict[str, Callable[[Random], str]] = {
    "viewers": lambda r: f"<p>{r.randrange(2, 400)} people are looking at this right now</p>",
    "countdown": lambda r: (
        f"<p>Order within {r.randrange(1, 12)} h {r.randrange(1, 60)} min "
        f"to have it by {r.choice(_DAYS)}</p>"
    ),
    "last buyer": lambda r: (
        f"<p>{r.choice(_NAMES)} from {r.choice(_TOWNS)} chose this {r.randrange(2, 59)} "
        "minutes ago</p>"
    ),
    "token": lambda r: f'<input type="hidden" name="t" value="7{r.getrandbits(160):x}">',
    "reviews": lambda r: f'<a href="#reviews">{r.randrange(2, 3000)} customer reviews</a>',
    "stamp": lambda r: f'<span data-made="{r.randrange(10**9)}"></span>',
    "badge": lambda r: r.choice(("", '<span class="flag">Popular</span>', "<em>Trending</em>")),
    "recommendations": _recommendations,
    "baskets": lambda r: f"<div><b>In {r.randrange(2, 90)} baskets</b></div>",
    "sold": lambda r: f"<div>{r.randrange(10, 900)} Stück in den letzten 24 Stunden verkauft</div>",
    "rating": lambda r: f"<span>Rated 4.{r.randrange(10)} out of 5 by our customers</span>",
    "arrival": lambda r: f"<p>Arrives {r.choice(_DAYS)}, {r.randrange(1, 29)} March</p>",
    "script": lambda r: f'<script>window.visit = {{"id": "{r.getrandbits(64):x}"}}</script>',
    "comment": lambda r: f"<!-- served by node {r.randrange(99)} in {r.randrange(900)} ms -->",
    "timer": lambda r: (
        f"<span>0{r.randrange(9)}:{r.randrange(10, 60)}:{r.randrange(10, 60)}</span>"
    ),
    "link": lambda r: f'<a href="/help?visit={r.getrandbits(64):x}">Ask a question</a>',
    "carousel": _carousel,
    "wish list": lambda r: (
        f'<form action="/wish?form_key={r.getrandbits(64):x}"><button data-post=\'{{"uenc": '
        f'"{r.getrandbits(96):x}"}}\'>Save <span>{r.randrange(2, 900)}</span></button></form>'
    ),
    "review": _review,
    "sale clock": _sale_clock,
    "free delivery": lambda r: (
        f"<div>Free delivery <b>{r.choice(_DAYS)}, May {r.randrange(1, 29)}</b> "
        "on orders over $35</div>"
    ),
    "pickup": lambda r: (
        f"<p>Pick up in {r.choice(_TOWNS)} from {r.randrange(1, 8)}:{r.choice((15, 30, 45))} pm</p>"
    ),
    "signed image": lambda r: (
        f'<picture><source srcset="/seal.webp?expires={r.randrange(10**10)}&amp;'
        f'sig={r.getrandbits(128):x} 2x"><img src="/seal.png?v={r.randrange(10**6)}"></picture>'
    ),
    "experiment": lambda r: (
        f'<div class="exp-{r.choice("abc")}" id="slot-{r.getrandbits(32):x}">'
        f"{r.choice(('Easy returns', 'Loved by thousands', 'Packed without plastic'))}</div>"
    ),
    "live chat": lambda r: (
        f'<div><iframe src="/chat?visitor={r.getrandbits(64):x}"></iframe>'
        f'<button aria-label="Chat with {(name := r.choice(_NAMES))}">'
        f"{name} is online</button></div>"
    ),
    "low stock": lambda r: f"<p><b>Hurry!</b> Only <span>{r.randrange(2, 12)}</span> left</p>",
}
