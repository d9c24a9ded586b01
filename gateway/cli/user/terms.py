"""The command-line options that say what an alert is, shared by every command that sets one."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

import click

from gateway.cli.options import together
from lowtide.errors import UserError
from lowtide.times import is_likely

COMPARATORS = ("above", "below", "equal")
_RULES = ("below", "drop", "above", "in_stock", "low", "change", "sold_out")

rule_options = together(
    click.option("--below", metavar="AMOUNT", help="At or under this, in the product's currency."),
    click.option("--drop", metavar="PERCENT", help="This far under today's price, such as 15%."),
    click.option("--further", is_flag=True, help="With either, also tell of further drops."),
    click.option("--above", metavar="AMOUNT", help="A rise above this."),
    click.option("--in-stock", is_flag=True, help="Back in stock; --below then caps the price."),
    click.option("--low", metavar="DAYS|all", help="Under the lowest price of that period."),
    click.option("--change", type=click.Choice(["down", "up", "any"]), help="Every such move."),
    click.option("--by", metavar="PERCENT", help="With --change, the least move, such as 5%."),
    click.option("--sold-out", is_flag=True, help="When it sells out."),
    click.option("--every", metavar="TIME|default", help="Check it this often, such as 10m."),
    click.option(
        "--unconfirmed/--confirmed",
        default=None,
        help="While the shop refuses Lowtide, take a price that two trusted installs agree on.",
    ),
)
term_options = together(
    click.option("--margin", metavar="PERCENT", help="How far back it must go to re-arm."),
    click.option("--cooldown", metavar="TIME", help="The least time between firings, such as 6h."),
    click.option("--once/--repeat", default=None, help="Fire once only."),
    click.option("--expires", metavar="DATE|never", help="When to stop, in local time."),
    click.option("--note"),
    click.option("--tag", "tags", multiple=True, help='Repeatable; or "none".'),
    click.option("--channel", "channels", multiple=True, help='Repeatable; or "all".'),
)


def rule_body(given: dict[str, Any]) -> dict[str, object]:
    """Empty if no rule was given."""
    named = [name for name in _RULES if given[name]]
    if len(named) > 1 and named != ["below", "in_stock"]:
        raise UserError(
            "give only one rule: " + ", ".join(f"--{each.replace('_', '-')}" for each in named)
        )
    if given["by"] and not given["change"]:
        raise UserError("--by goes with --change")
    if given["further"] and named not in (["below"], ["drop"]):
        raise UserError("--further goes with --below or --drop")
    body: dict[str, object] = {"further_drops": True} if given["further"] else {}
    for name in ("below", "above"):
        if given[name]:
            body |= {"rule": name} | _target(given[name], name)
    if given["drop"]:
        body["drop_percent"] = drop = percent(given["drop"], "drop")
        if not 0 < drop < 100:
            raise UserError("--drop must be over 0% and under 100%")
    if given["change"]:
        body |= {"rule": "change", "direction": given["change"]}
    if given["by"]:
        body["percent"] = percent(given["by"], "by")
    if given["sold_out"]:
        body["rule"] = "sold_out"
    if given["in_stock"]:
        body["rule"] = "in_stock"
    if low := given["low"]:
        if not re.fullmatch(r"all|[1-9][0-9]{0,5}d?", low):
            raise UserError(f"--low takes a number of days or `all`, not {low!r}")
        body |= {"rule": "low", "days": None if low == "all" else int(low.rstrip("d"))}
    return body


def _target(text: str, option: str) -> dict[str, str]:
    """A currency's sign or code goes along, so that the server can refuse the wrong one."""
    target, mark = amount(text, option)
    return {"target": target} | ({"target_currency": mark} if mark else {})


def amount(text: str, option: str, currency: str | None = None) -> tuple[str, str]:
    """The number in "$1,250.00" or "64,99 EUR", and its currency's sign or code if it has one."""
    parts = re.fullmatch(r"([^\d.,-]*)(\d[\d.,]*)(\D*)", text)
    before, digits, after = (part.strip() for part in parts.groups()) if parts else ("", text, "")
    if (before and after) or "%" in after:
        digits = text
    mark = before or after
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits) and _lacks_thousandths(currency or mark):
        digits = digits.replace(",", "")
    return number(digits, option, "65 or 64.99"), mark


def _lacks_thousandths(mark: str) -> bool:
    from lowtide.money import minor_digits
    from lowtide.reading.currencies import meanings_of

    return max(map(minor_digits, meanings_of(mark)), default=3) < 3


def cents(text: str, option: str, currency: str) -> int:
    from lowtide.money import to_cents
    from lowtide.reading.currencies import meanings_of

    digits, mark = amount(text, option, currency)
    if mark and currency not in meanings_of(mark):
        raise UserError(f"--{option} takes an amount in {currency}, such as 64.99, not {text!r}")
    return to_cents(Decimal(digits), currency)


def percent(text: str, option: str) -> float:
    value = float(number(text.rstrip("% "), option, "15%"))
    if 0 < value < 1 and "%" not in text:
        raise UserError(f"--{option} {text} could be a fraction; write it with %, as in 15%")
    return value


def level(given: dict[str, Any], metric: str) -> dict[str, str]:
    """The `comparator` and `value` of a rule on a symbol."""
    named = [name for name in COMPARATORS if given[name] is not None]
    if len(named) != 1:
        raise UserError("give one of --above, --below and --equal")
    value = given[named[0]].strip("$€£¥ ")
    if value.endswith("%") and metric in ("price", "open", "sma", "ema"):
        raise UserError("for a percentage, give --metric change, price_vs_sma or price_vs_ema")
    if not re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+%?", value):
        raise UserError(f"--{named[0]} takes a number such as 187.25, not {value!r}")
    return {"comparator": named[0], "value": value.rstrip("%")}


def terms_body(given: dict[str, Any]) -> dict[str, object]:
    body = {
        name: given[name] for name in ("once", "note", "unconfirmed") if given.get(name) is not None
    }
    if (every := given.get("every")) is not None:
        body["interval"] = None if every == "default" else every
    if (margin := given["margin"]) is not None:
        body["rearm_percent"] = share = float(number(margin.rstrip("% "), "margin", "5%"))
        if share > 100:
            raise UserError("--margin may be 100% at most")
    if (cooldown := given["cooldown"]) is not None:
        body["cooldown"] = "0s" if cooldown in ("0", "none") else cooldown
    if (expires := given["expires"]) is not None:
        body["expires_at"] = None if expires == "never" else _moment(expires)
    for name, nothing in (("tags", "none"), ("channels", "all")):
        if given[name]:
            body[name] = [] if given[name] == (nothing,) else given[name]
    return body


def _moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(
            f"--expires takes a date such as 2031-06-09, or `never`, not {text!r}"
        ) from None
    if not is_likely(moment):
        raise UserError(f"--expires {moment.date()} is not a likely date")
    return moment.astimezone().isoformat()


def number(text: str, option: str, example: str) -> str:
    if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".") + "0"
        raise UserError(f"--{option} {text} is ambiguous: write {whole} or {decimal}")
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?", text)
    if grouped:
        text = text.replace(grouped[1], "")
    if not re.fullmatch(r"[0-9]{1,14}([.,][0-9]{1,4})?", text):
        raise UserError(f"--{option} takes a number such as {example}, not {text!r}")
    return text.replace(",", ".")
