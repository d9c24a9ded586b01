"""Whole parts of a page that differ at every visit, such as advertisements."""

import json
from collections.abc import Callable
from random import Random
from string import ascii_letters, digits
from uuid import UUID

_EXTRAS = ("Care Kit", "Storage Bag", "Gift Box", "Cleaning Cloth", "Wall Hook", "Carry Strap")
_PLACES = (("Dayton", 45402), ("Tacoma", 98402), ("Boise", 83702), ("Fort Worth", 76102))


def _key(random: Random, length: int) -> str:
    return "".join(random.choices(ascii_letters + digits, k=length))


def _uuid(random: Random) -> str:
    return str(UUID(int=random.getrandbits(128), version=4))


def _hydrated_share(random: Random) -> str:
    name = f":r{random.randrange(1024):x}:"
    return (
        f'<!--$--><div class="share"><button type="button" id="{name}" aria-haspopup="menu" '
        f'aria-expanded="false" aria-controls="menu-{name}">Share</button>'
        f'<div id="menu-{name}" role="menu" aria-labelledby="{name}" hidden>'
        '<button type="button" role="menuitem">Copy link</button></div></div><!--/$-->'
    )


def _streamed_state(random: Random) -> str:
    flags = random.sample(("stickyBar", "newGallery", "quickPay", "sizeHelp"), random.randint(1, 4))
    state = {
        "requestId": _uuid(random),
        "renderedAt": f"2026-04-14T{random.randrange(24):02}:{random.randrange(60):02}:07.000Z",
        "edge": random.choice(("iad1", "fra1", "sfo1")),
        "cached": random.choice((True, False)),
        "flags": {flag: random.choice(("control", "treatment")) for flag in flags},
    }
    row = f"{random.randrange(16, 96):x}:{json.dumps(state, separators=(',', ':'))}\n"
    return (
        f'<script nonce="{_key(random, 22)}==">'
        f"(self.__next_f=self.__next_f||[]).push([1,{json.dumps(row)}])</script>"
    )


def _ad_slot(random: Random) -> str:
    slot = f'<div class="ad-slot" data-auction="{_uuid(random)}"'
    if random.random() < 0.25:
        return f'{slot} style="display:none"></div>'
    return (
        f'{slot} style="min-height:{random.choice((50, 90))}px"><small>Sponsored</small>'
        f'<a rel="sponsored" href="/ads/click?ad={_key(random, 40)}">'
        f"{random.choice(('Fernwick', 'Oxbarrow', 'Tidewell'))} {random.choice(_EXTRAS)}</a> "
        f"<span>${random.randrange(6, 60)}.{random.choice((49, 95, 99))}</span></div>"
    )


def _location(random: Random) -> str:
    town, code = random.choice(_PLACES)
    return (
        f'<div class="ship-to" data-zip="{code}" data-store="{random.randrange(100, 6000)}">'
        f"<span>Delivering to {town}&nbsp;{code}</span> "
        '<button type="button">Update location</button></div>'
    )


def _promotion(random: Random) -> str:
    offer = random.choice(
        (
            f"Get a <b>${random.choice((25, 40, 60))} gift card</b> when you open a store card.",
            f"Members earn <b>{random.choice((2, 3, 5))}x points</b> this week.",
            "Try <b>30 days</b> of membership free, then $7.99/month.",
            "Refer a friend and they get <b>10% off</b> their first order.",
        )
    )
    return (
        f'<aside class="promo-message" data-campaign="{random.randrange(10**5)}">{offer} '
        '<a href="/offers">Learn more</a></aside>'
    )


def _protected_address(random: Random) -> str:
    mask = random.randrange(1, 256)
    masked = bytes([mask, *(byte ^ mask for byte in b"trade@shop.example")]).hex()
    return (
        f'<p>Ordering for a business? Write to <a href="/cdn-cgi/l/email-protection#{masked}">'
        f'<span class="__cf_email__" data-cfemail="{masked}">[email&#160;protected]</span></a></p>'
    )


def _seller_card(random: Random) -> str:
    active = random.choice(("Online now", "Active today", f"Active {random.randint(2, 9)}h ago"))
    tracking = json.dumps({"module": "seller", "impression": _uuid(random)})
    tracking = tracking.replace('"', "&quot;")
    return (
        f'<div class="seller-card" data-track="{tracking}"><a href="/seller/quayside-goods">'
        f"quayside-goods</a> <span>({random.randrange(12_380, 12_460):,})</span>"
        f"<ul><li>99.{random.randrange(5, 9)}% positive</li><li>{active}</li></ul></div>"
    )


def _add_ons(random: Random) -> str:
    block = f"addons-{_key(random, 8)}"
    rows = "".join(
        f'<label><input type="checkbox" name="addon[]" value="{4100 + at}"> {_EXTRAS[at]} '
        f'<span class="money">+${4 + 3 * at}.50</span></label>'
        for at in random.sample(range(len(_EXTRAS)), random.randint(1, 3))
    )
    return (
        f"<style>#{block} label{{display:flex;gap:8px}}</style>"
        f'<fieldset id="{block}"><legend>Goes well with</legend>{rows}</fieldset>'
    )


WIDGETS: dict[str, Callable[[Random], str]] = {
    "hydrated share": _hydrated_share,
    "streamed state": _streamed_state,
    "ad slot": _ad_slot,
    "location": _location,
    "promotion": _promotion,
    "protected address": _protected_address,
    "seller card": _seller_card,
    "add-ons": _add_ons,
}
