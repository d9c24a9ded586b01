"""The command-line options that say what an alert is, shared by every command that sets one."""

import re
from datetime import datetime
from typing import Any

import click

from gateway.cli.options import together
from lowtide.errors import UserError
from lowtide.times import is_likely

rule_options = together(
    click.option("--below", metavar="AMOUNT", help="At or under this, in the product's currency."),
    click.option("--drop", metavar="PERCENT", help="This far under today's price, such as 15%."),
    click.option("--further", is_flag=True, help="With either, also tell of further drops."),
    click.option("--above", metavar="AMOUNT", help="A rise above this."),
    click.option("--in-stock", is_flag=True, help="Back in stock; --below then caps the price."),
    click.option("--low", metavar="DAYS|all", help="Under the lowest price of that period."),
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
    named = [name for name in ("below", "drop", "above", "in_stock", "low") if given[name]]
    if len(named) > 1 and named != ["below", "in_stock"]:
        raise UserError("give only one of --below, --drop, --above, --in-stock and --low")
    if given["further"] and named not in (["below"], ["drop"]):
        raise UserError("--further goes with --below or --drop")
    body: dict[str, object] = {"further_drops": True} if given["further"] else {}
    for name in ("below", "above"):
        if given[name]:
            body |= {
                "rule": name,
                "target": number(given[name].strip("$€£¥ "), name, "65 or 64.99"),
            }
    if given["drop"]:
        body["drop_percent"] = percent = float(number(given["drop"].rstrip("% "), "drop", "15%"))
        if not 0 < percent < 100:
            raise UserError("--drop must be over 0% and under 100%")
        if percent < 1 and "%" not in given["drop"]:
            raise UserError(
                f"--drop {given['drop']} could be a fraction; write it with %, as in 15%"
            )
    if given["in_stock"]:
        body["rule"] = "in_stock"
    if low := given["low"]:
        if not re.fullmatch(r"all|[1-9][0-9]{0,5}d?", low):
            raise UserError(f"--low takes a number of days or `all`, not {low!r}")
        body |= {"rule": "low", "days": None if low == "all" else int(low.rstrip("d"))}
    return body


def terms_body(given: dict[str, Any]) -> dict[str, object]:
    body = {name: given[name] for name in ("once", "note") if given[name] is not None}
    if (margin := given["margin"]) is not None:
        body["rearm_percent"] = percent = float(number(margin.rstrip("% "), "margin", "5%"))
        if percent > 100:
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
    if not re.fullmatch(r"[0-9]{1,14}([.,][0-9]{1,4})?", text):
        raise UserError(f"--{option} takes a number such as {example}, not {text!r}")
    return text.replace(",", ".")
