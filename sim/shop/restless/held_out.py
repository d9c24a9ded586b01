"""Kinds written without sight of the shortcut, to measure it. It must not be tuned to these."""

import json
from collections.abc import Callable
from html import escape
from random import Random
from string import ascii_letters, ascii_lowercase, digits

_ASSURANCES = ("Secure checkout", "2-year warranty", "Returns within 60 days")
_WALLETS = ("Brightpay", "Pocketline", "TapWallet", "Bank Direct")
_TOPICS = ("quality", "finish", "value for money", "ease of use", "weight", "packaging")
_SCENES = ("On a shelf", "Just unpacked", "Close-up", "After a year", "In daylight", "Wrapped")


def _key(random: Random, length: int, alphabet: str = ascii_letters + digits) -> str:
    return "".join(random.choices(alphabet, k=length))


def _generated_classes(random: Random) -> str:
    row, item, label = (f"css-{_key(random, 7, ascii_lowercase + digits)}" for _ in range(3))
    items = "".join(
        f'<li class="{item}"><span class="{label}">{words}</span></li>' for words in _ASSURANCES
    )
    return (
        f'<style data-styles="{row} {item} {label}">.{row}{{display:flex;gap:12px}}'
        f".{item}{{list-style:none}}.{label}{{font-size:13px}}</style>"
        f'<ul class="{row}">{items}</ul>'
    )


def _other_sellers(random: Random) -> str:
    dollars, cents = divmod(random.randrange(1400, 2300), 100)
    postage = random.choice(("&amp; free shipping", "+ $3.99 shipping", "+ $5.49 shipping"))
    return (
        '<div class="more-choices"><h5>Other sellers</h5>'
        f'<a href="/listings?condition=used">Used ({random.randint(3, 11)}) from '
        f'<span class="amount"><sup>$</sup>{dollars}<sup>.{cents:02}</sup></span></a> '
        f'<span class="muted">{postage}</span></div>'
    )


def _review_digest(random: Random) -> str:
    first, second, third = random.sample(_TOPICS, 3)
    summary = random.choice(
        (
            f"Customers like the {first} and {second}. Opinions differ on the {third}.",
            f"Buyers often praise the {first}, and many mention the {second} and {third}.",
            f"Most are pleased with the {first}. A few hoped for more from the {third}.",
        )
    )
    topics = "".join(
        f'<button type="button" data-topic="{_TOPICS.index(topic)}">{topic.capitalize()}</button>'
        for topic in (first, second, third)
    )
    return (
        f'<section class="digest"><h4>What customers say</h4><p>{summary}</p>'
        f"<small>Generated from the text of reviews</small><div>{topics}</div></section>"
    )


def _customer_photos(random: Random) -> str:
    tiles = "".join(
        f'<button type="button" class="tile" data-media-id="{88_140 + 37 * at}">'
        f'<img loading="lazy" width="64" height="64" alt="Customer photo: {_SCENES[at]}" '
        f'src="/media/customers/{88_140 + 37 * at}_128x128.jpg"></button>'
        for at in random.sample(range(len(_SCENES)), 4)
    )
    return f'<div class="photo-strip">{tiles}<a href="#photos">See all photos</a></div>'


def _live_component(random: Random) -> str:
    name = _key(random, 20)
    snapshot = {
        "data": {"note": "", "open": False},
        "memo": {"id": name, "name": "gift-note", "locale": "en", "errors": []},
        "checksum": f"{random.getrandbits(256):064x}",
    }
    return (
        f'<div wire:snapshot="{escape(json.dumps(snapshot, separators=(",", ":")))}" '
        f'wire:effects="[]" wire:id="{name}"><!--[if BLOCK]><![endif]-->'
        '<button type="button" wire:click="show">Add a gift note</button>'
        "<!--[if ENDBLOCK]><![endif]--></div>"
    )


def _payment_marks(random: Random) -> str:
    marks = "".join(
        f'<li><img src="/marks/{wallet.lower().replace(" ", "-")}.svg" alt="{wallet}" '
        'width="38" height="24"></li>'
        for wallet in random.sample(_WALLETS, len(_WALLETS))
    )
    return f'<div class="payment-marks"><span>We accept</span><ul role="list">{marks}</ul></div>'


def _charity_counter(random: Random) -> str:
    raised = f"{random.randrange(48_200, 49_900):,}"
    wheels = "".join(
        f'<span class="{"wheel" if sign.isdigit() else "separator"}">{sign}</span>'
        for sign in raised
    )
    return (
        '<div class="giving">Every order helps to replant woodland. Together we have raised '
        f'<strong role="img" aria-label="{raised} dollars">${wheels}</strong> so far.</div>'
    )


def _rating_data(random: Random) -> str:
    count = random.randrange(310, 345)
    rating = {
        "@context": "https://schema.org",
        "@type": "AggregateRating",
        "itemReviewed": {"@id": "#product"},
        "ratingValue": round(random.uniform(4.52, 4.64), 2),
        "reviewCount": count,
    }
    synced = f"2026-05-06 {random.randrange(24):02}:{random.randrange(60):02}:00 UTC"
    return (
        f'<div class="review-app" data-number-of-reviews="{count}" data-synced-at="{synced}">'
        f'<script type="application/ld+json">{json.dumps(rating)}</script></div>'
    )


HELD_OUT: dict[str, Callable[[Random], str]] = {
    "generated classes": _generated_classes,
    "other sellers": _other_sellers,
    "review digest": _review_digest,
    "customer photos": _customer_photos,
    "live component": _live_component,
    "payment marks": _payment_marks,
    "charity counter": _charity_counter,
    "rating data": _rating_data,
}
