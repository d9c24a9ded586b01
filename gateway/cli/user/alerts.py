import re
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, JsonCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time, money
from gateway.cli.user.lists import list_at, list_options, read_list, track_list
from gateway.cli.user.naming import alert_id, is_link, product_id
from gateway.cli.user.terms import (
    COMPARATORS,
    level,
    rule_body,
    rule_options,
    term_options,
    terms_body,
)
from lowtide.errors import UserError
from lowtide.terminal import plain, print_table


@click.command(cls=JsonCommand)
@click.argument("url")
@rule_options
@term_options
@list_options
def track(url: str, pick: str | None, pages: int | None, client: Client, **given: Any) -> None:
    """Track a product's price and, given a rule, hear when it is met. URL may be a product's id.

    A category page offers its products, with one rule for those that you pick.
    """
    rule = rule_body(given)
    if not rule and terms_body(given):
        raise UserError("those options need a rule, such as --below 65 or --change down")
    terms = rule | terms_body(given)
    if pick is not None or pages:
        track_list(client, *read_list(client, url, pages or 1), pick, terms)
    elif is_link(url) and (found := list_at(client, url)):
        track_list(client, *found, None, terms)
    elif rule:
        _set_alert(client, url, terms)
    else:
        _follow(client, url)


def _set_alert(client: Client, url: str, terms: dict[str, object]) -> None:
    subject = {"product_url": url} if is_link(url) else {"product_id": product_id(client, url)}
    alert = client.call("POST", "alerts", body=subject | terms)
    print_alert(alert)
    if alert["state"] != "pending":
        product = client.call("GET", "products", alert["product_id"])
        if others := [v for v in product["variants"] if v["product_id"] != alert["product_id"]]:
            click.echo("\nTo track another variant, give its id in place of the link:")
            rows = [
                (v["product_id"], money(v["current_cents"], alert["currency"]), v["name"])
                for v in others
            ]
            print_table(("PRODUCT", "PRICE", "VARIANT"), rows)


def _follow(client: Client, url: str) -> None:
    if not is_link(url):
        url = client.call("GET", "products", product_id(client, url))["url"]
    (added,) = client.call("POST", "products", body={"urls": [url]})["products"]
    exit_if_json(added)
    click.echo(plain(f"Tracking {added['url']}, with no alert. See `lowtide products`."))
    click.echo(f"Product {added['product_id']}")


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


def print_alert(alert: dict[str, Any]) -> None:
    exit_if_json(alert)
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


@click.group(cls=ListingGroup)
@click.option("--tag", help="Only those with this tag.")
def alerts(tag: str | None, client: Client) -> None:
    """List your alerts, or change one."""
    found = [alert for alert in client.every("alerts") if tag is None or tag in alert["tags"]]
    exit_if_json({"alerts": found})
    if not found:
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
@click.option("--equal", metavar="VALUE", help="On a symbol: on touching or crossing it.")
@click.option("--pause/--resume", "paused", default=None)
def edit(alert: str, paused: bool | None, client: Client, **given: Any) -> None:
    """Change an alert's rule or options, or pause it.

    On a symbol, --above, --below or --equal gives the rule a new level.
    """
    id, body = alert_id(client, alert), terms_body(given)
    if any(given[name] is not None for name in COMPARATORS):
        facts = client.call("GET", "alerts", id)["facts"] or {}
        if "symbol" in facts:
            body |= level(given, facts["metric"])
            given |= dict.fromkeys(COMPARATORS)
        elif given["equal"] is not None:
            raise UserError("--equal goes only with an alert on a symbol")
    body |= rule_body(given) | ({} if paused is None else {"paused": paused})
    if not body:
        raise UserError("say what to change, such as --below 60 or --pause")
    print_alert(client.call("PATCH", "alerts", id, body=body))


@alerts.command()
@click.argument("alert")
def rearm(alert: str, client: Client) -> None:
    """Arm a fired alert again."""
    print_alert(client.call("POST", "alerts", alert_id(client, alert), "rearm"))


@alerts.command(cls=ClientCommand)
@click.argument("alert")
def delete(alert: str, client: Client) -> None:
    """Delete an alert, and cancel what it has not sent."""
    client.call("DELETE", "alerts", alert_id(client, alert))
