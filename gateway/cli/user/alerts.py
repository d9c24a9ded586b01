import re
from pathlib import Path
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ListingGroup, data_option
from gateway.cli.output import local_time, money
from gateway.cli.user.terms import rule_body, rule_options, term_options, terms_body
from lowtide.errors import UserError
from lowtide.terminal import json_option, plain, print_json, print_table


@click.command()
@click.argument("url")
@rule_options
@term_options
@data_option
@json_option
def track(url: str, data: Path | None, as_json: bool, **given: Any) -> None:
    """Hear once when a product's price reaches a target. URL may be a variant's id."""
    rule = rule_body(given)
    if not rule:
        raise UserError(
            "say when to tell you: --below 65, --drop 15%, --in-stock, --low or --above"
        )
    subject = {"product_id" if url.isalnum() else "product_url": url}
    client = Client(data)
    alert = client.call("POST", "alerts", body=subject | rule | terms_body(given))
    print_alert(alert, as_json)
    if alert["state"] != "pending" and not as_json:
        product = client.call("GET", "products", alert["product_id"])
        if others := [v for v in product["variants"] if v["product_id"] != alert["product_id"]]:
            click.echo("\nTo track another variant, give its id in place of the link:")
            rows = [
                (v["product_id"], money(v["current_cents"], alert["currency"]), v["name"])
                for v in others
            ]
            print_table(("PRODUCT", "PRICE", "VARIANT"), rows)


def condition(alert: dict[str, Any]) -> str:
    words = alert["wording"] or ""
    if until := local_time(alert["quiet_until"]):
        side = "over" if alert["rule"] == "above" else "under"
        words += f", but only {side} {{best_told_cents}} until {until}"
    currency = alert["currency"]
    return re.sub(r"{(\w+_cents)}", lambda m: money(alert[m[1]], currency) or "its target", words)


def current(alert: dict[str, Any]) -> str | None:
    if alert["facts"]:
        return str(alert["facts"]["current"] or "") or None
    sold_out = alert["availability"] == "out_of_stock"
    return "sold out" if sold_out else money(alert["current_cents"], alert["currency"])


def print_alert(alert: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(alert)
        return
    click.echo(describe(alert))
    if alert["problem"] and alert["state"] != "pending":
        click.echo(plain(f"Note: {alert['problem']}."))


def describe(alert: dict[str, Any]) -> str:
    if alert["state"] == "pending":
        reason = plain(alert["problem"] or "there is no value to judge it on yet")
        return f"Alert {alert['alert_id']} is waiting: {reason}. See `lowtide alerts`."
    told = f"It has been {condition(alert)}, and you have been notified."
    outlook = {
        "armed": f"You will hear when it is {condition(alert)}.",
        "fired": told,
        "done": f"{told} It will not fire again.",
    }.get(_state(alert), f"The alert is {_state(alert)}.")
    name = alert["title"] or alert["product_url"]
    product = f", product {alert['product_id']}" if alert["product_id"] else ""
    summary = plain(f"{name} is {current(alert) or 'not known yet'}. {outlook}")
    return f"{summary}\nAlert {alert['alert_id']}{product}"


@click.group(cls=ListingGroup, invoke_without_command=True)
@click.option("--tag", help="Only those with this tag.")
@data_option
@json_option
@click.pass_context
def alerts(context: click.Context, tag: str | None, data: Path | None, as_json: bool) -> None:
    """List your alerts, or change one."""
    if context.invoked_subcommand:
        return
    found = [alert for alert in Client(data).every("alerts") if tag is None or tag in alert["tags"]]
    if as_json:
        print_json({"alerts": found})
    elif not found:
        click.echo("No alerts. Add one with `lowtide track URL --below 65`.")
    else:
        print_table(("ALERT", "STATE", "NOW", "FIRES WHEN", "CHECKED", "WHAT"), map(_row, found))


def _state(alert: dict[str, Any]) -> str:
    return "paused" if alert["paused"] else str(alert["state"])


def _row(alert: dict[str, Any]) -> tuple[object, ...]:
    name = (alert["title"] or alert["product_url"] or "")[:60]
    return (
        alert["alert_id"],
        _state(alert),
        current(alert),
        condition(alert),
        local_time(alert["last_checked"]),
        f"{name} ({alert['problem']})" if alert["problem"] else name,
    )


@alerts.command()
@click.argument("alert")
@rule_options
@term_options
@click.option("--pause/--resume", "paused", default=None)
@data_option
@json_option
def edit(alert: str, paused: bool | None, data: Path | None, as_json: bool, **given: Any) -> None:
    """Change an alert's rule or options, or pause it."""
    body = rule_body(given) | terms_body(given) | ({} if paused is None else {"paused": paused})
    if not body:
        raise UserError("say what to change, such as --below 60 or --pause")
    print_alert(Client(data).call("PATCH", "alerts", alert, body=body), as_json)


@alerts.command()
@click.argument("alert")
@data_option
@json_option
def rearm(alert: str, data: Path | None, as_json: bool) -> None:
    """Arm a fired alert again."""
    print_alert(Client(data).call("POST", "alerts", alert, "rearm"), as_json)


@alerts.command()
@click.argument("alert")
@data_option
def delete(alert: str, data: Path | None) -> None:
    """Delete an alert, and cancel what it has not sent."""
    Client(data).call("DELETE", "alerts", alert)
