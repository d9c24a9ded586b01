"""`lowtide catalog set`: turns its options into a change of a catalog's settings."""

import json
import re
from typing import Any

import click

from gateway.cli.catalog import runs
from gateway.cli.catalog.client import Catalogs, catalog_command, day
from gateway.cli.output import wants_json
from gateway.cli.user.terms import number, percent
from lowtide.errors import UserError
from lowtide.terminal import print_json, print_table

_TIMING = ("deadline", "every", "until", "days", "window", "shops")


@catalog_command("set")
@click.option("--name")
@click.option("--time-zone", help="Such as Europe/Berlin.")
@click.option("--max-age", help="Older prices are not ranked, such as 36h.")
@click.option("--conditions", help="Those that are ranked, such as new,refurbished.")
@click.option("--min-price", help="The lowest that is plausible: 5, 40% of your own, or `none`.")
@click.option("--max-price", help="The highest: 900, 300% of your own, or `none`.")
@click.option("--shipping/--no-shipping", "with_shipping", default=None, help="Whether it counts.")
@click.option(
    "--fee", multiple=True, metavar="SHOP=AMOUNT", help="Shipping, where pages give none."
)
@click.option(
    "--rate", multiple=True, metavar="CODE=RATE@DATE", help="Such as GBP=1.17@2027-01-04."
)
@click.option("--beat", help="Suggest this much under the cheapest: 0.50, 2%, or 0 to match it.")
@click.option("--least-margin", metavar="PERCENT", help="That a suggested price leaves.")
@click.option("--deadline", help="Run to finish by these times, such as 07:00,15:00, or `none`.")
@click.option("--every", help="Run this often from --deadline on, such as 4h, or `none`.")
@click.option("--until", help="The time at which --every stops, or `none` for round the clock.")
@click.option("--days", help="Such as mon,tue,wed,thu,fri. Default: every day.")
@click.option("--window", help="How long before its deadline a run may start. Default: 12h.")
@click.option("--shops", help="The only shops that scheduled runs fetch, with commas.")
@click.option("--min-coverage", type=click.IntRange(0, 100), help="For a shop to be accepted.")
@click.option("--min-completeness", type=click.IntRange(0, 100), help="Of each of --fields.")
@click.option("--fields", help="Among price,stock,title,sku,gtin,shipping.")
@click.option("--continuous/--runs-only", default=None, help="Whether to fetch between runs.")
def set_catalog(own: Catalogs, fee: tuple[str, ...], rate: tuple[str, ...], **options: Any) -> None:
    """Show a catalog's settings, and change those that are given."""
    body = {name: value for name, value in options.items() if value is not None}

    def take(*names: str) -> dict[str, Any]:
        return {name: body.pop(name) for name in names if name in body}

    for name in {"conditions", "days", "shops", "fields"} & body.keys():
        words = body[name] if name == "shops" else body[name].lower()
        body[name] = [word.strip() for word in words.split(",") if word.strip()]
    if timing := take(*_TIMING):
        body["schedule"] = _schedule(own.view["schedule"] or {}, timing)
    if least := take("min_coverage", "min_completeness", "fields"):
        given = {name.removeprefix("min_"): value for name, value in least.items()}
        body["thresholds"] = own.view["thresholds"] | given
    for option, text in take("min_price", "max_price").items():
        body["bounds"] = body.get("bounds", own.view["bounds"]) | _bound(own, option[:3], text)
    if rule := take("beat", "least_margin"):
        body["pricing"] = own.view["pricing"] | _pricing(own, **rule)
    if fee:
        fees = {
            shop: own.cents(amount, "fee") for shop, _, amount in (f.partition("=") for f in fee)
        }
        body["shipping_fees"] = own.view["shipping_fees"] | fees
    if rate:
        body["rates"] = [*own.view["rates"], *map(_rate, rate)]
    show_settings(own.call("PATCH", body=body) if body else own.view)
    if body.get("schedule"):
        runs.warn(own.call("GET", "plan"))


def _schedule(old: dict[str, Any], given: dict[str, Any]) -> dict[str, Any] | None:
    """Several times take the place of an interval, and an interval that of further times."""
    if given.get("deadline") == "none":
        return None
    implied: dict[str, Any] = {}
    if "deadline" in given:
        first, *more = (_time(each, "deadline") for each in given.pop("deadline").split(","))
        implied = {"deadline": first, "more_deadlines": more}
        implied |= {"every": None, "until": None} if more else {}
    if given.get("every") == "none":
        given |= {"every": None, "until": None}
    elif "every" in given:
        implied.setdefault("more_deadlines", [])
    if until := given.get("until"):
        given["until"] = None if until == "none" else _time(until, "until")
    schedule = old | implied | given
    if not (schedule.get("deadline") or schedule.get("every")):
        raise UserError("a schedule needs a --deadline or --every")
    return schedule


def _time(text: str, option: str) -> str:
    if not re.fullmatch(r"([01]?\d|2[0-3])(:[0-5]\d){1,2}", text := text.strip()):
        raise UserError(f"--{option}: {text!r} is not a time such as 07:00, or `none`")
    return text if text[2] == ":" else f"0{text}"


def _bound(own: Catalogs, end: str, text: str) -> dict[str, int | None]:
    option = f"{end}-price"
    if text == "none":
        return {f"{end}_cents": None, f"{end}_percent": None}
    if not text.endswith("%"):
        return {f"{end}_cents": own.cents(text, option) or None}
    if not (whole := number(text.rstrip("% "), option, "40%")).isdigit():
        raise UserError(f"--{option} takes a whole percentage, not {text}")
    return {f"{end}_percent": int(whole)}


def _pricing(own: Catalogs, beat: str = "", least_margin: str = "") -> dict[str, object]:
    rule: dict[str, object] = {}
    if beat.endswith("%"):
        rule = {"beat_cents": 0, "beat_percent": number(beat.rstrip("% "), "beat", "2%")}
    elif beat:
        rule = {"beat_cents": own.cents(beat, "beat"), "beat_percent": "0"}
    if least_margin:
        rule["least_margin"] = percent(least_margin, "least-margin")
    return rule


def _rate(text: str) -> dict[str, str | None]:
    currency, _, rest = text.partition("=")
    rate, _, date = rest.partition("@")
    if not date:
        raise UserError(f"--rate: {text!r} is not a dated rate such as GBP=1.17@2027-01-04")
    if not re.fullmatch(r"\d*\.?\d+", rate):  # a rate's point is never a thousands mark
        rate = number(rate, "rate", "1.17")
    return {"currency": currency, "rate": rate, "date": day(date, "rate")}


def show_settings(view: dict[str, Any]) -> None:
    if wants_json():
        print_json(view)
    else:
        cells = ((n, v if isinstance(v, str) else json.dumps(v)) for n, v in view.items())
        print_table(("SETTING", "VALUE"), cells)
