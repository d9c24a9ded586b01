"""The `lowtide catalog` commands on runs."""

import sys
import time
from typing import Any

import click

from gateway.cli.catalog.client import Catalogs, catalog_command
from gateway.cli.output import exit_if_json, local_time, wants_json
from lowtide.errors import UserError
from lowtide.terminal import plain, print_json, print_table
from lowtide.times import SECOND, in_words

_POLL_S = 1
_ENDS = ("accepted", "missed", "cancelled")


def warn(plan: dict[str, Any]) -> None:
    for warning in plan["warnings"]:
        click.echo(plain(f"The deadline cannot be met: {warning}"), err=True)


@catalog_command("plan")
@click.option("--within", help="Plan a run from now, such as 2h. Default: the next scheduled one.")
def plan(own: Catalogs, within: str | None) -> None:
    """When a run must start, and whether each shop's limit lets it finish in time."""
    found = own.call("GET", "plan", within=within)
    exit_if_json(found)
    click.echo(f"From {local_time(found['starts_at'])} to {local_time(found['deadline'])}")
    rows = (
        (s["shop"], s["listings"], in_words(s["needs_seconds"] * SECOND), s["reachable"])
        for s in found["shops"]
    )
    print_table(("SHOP", "LISTINGS", "NEEDS", "IN TIME"), rows)
    warn(found)


@catalog_command("run")
@click.option("--within", default="1h", show_default=True, help="Its deadline, from now.")
@click.option("--shop", "shops", multiple=True, help="Only this shop. May be repeated.")
@click.option("--wait/--no-wait", default=True, help="Whether to follow it to its end.")
def run(own: Catalogs, wait: bool, **body: Any) -> None:
    """Fetch every listing now. Exits with 1 if no shop is accepted, or it is cancelled."""
    started = own.call("POST", "runs", body=body)
    warn(started["plan"])
    if started["run_id"] is None:
        raise UserError("the run is queued, but the server is busy; see `lowtide catalog runs`")
    shown = None
    while True:
        found = own.client.call("GET", "runs", started["run_id"])
        if not wait or found["state"] in _ENDS:
            break
        line = "{state}: {observed:,} of {expected:,} observed".format_map(found)
        if line != shown:
            click.echo(shown := line, err=True)
        time.sleep(_POLL_S)
    _show(found)
    sys.exit(found["state"] in ("missed", "cancelled"))


@catalog_command("cancel")
@click.argument("number", type=click.IntRange(1), required=False)
def cancel(own: Catalogs, number: int | None) -> None:
    """Stop a run: by default, the one under way. None of its prices is shown."""
    from lowtide.catalog.runs import run_id

    if number is None:
        latest = own.call("GET", "runs")["runs"]
        number = min((r["number"] for r in latest if r["state"] not in _ENDS), default=None)
    if number is None:
        raise UserError("no run is under way")
    found = own.client.call("POST", "runs", run_id(own.id, number), "cancel")
    exit_if_json(found)
    click.echo(f"Run {number} is {'cancelled' if found['state'] in _ENDS else 'being cancelled'}.")


@catalog_command("runs")
@click.argument("number", type=click.IntRange(1), required=False)
def runs(own: Catalogs, number: int | None) -> None:
    """The latest runs, or the coverage of one."""
    if number is not None:
        from lowtide.catalog.runs import run_id

        _show(own.client.call("GET", "runs", run_id(own.id, number)))
        return
    found = own.call("GET", "runs")["runs"]
    exit_if_json(found)
    times = ("scheduled_at", "started_at", "finished_at", "accepted_at")
    rows = (
        (r["number"], r["state"], *(local_time(r[t]) for t in times), r["observed"], r["expected"])
        for r in found
    )
    header = (
        "RUN",
        "STATE",
        "SCHEDULED",
        "STARTED",
        "FINISHED",
        "ACCEPTED",
        "OBSERVED",
        "EXPECTED",
    )
    print_table(header, rows)


def _show(found: dict[str, Any]) -> None:
    if wants_json():
        print_json(found)
        return
    problem = f": {found['problem']}" if found["problem"] else ""
    click.echo(f"Run {found['number']}: {found['state']}{problem}")
    for key, name in (("shops", "SHOP"), ("categories", "CATEGORY"), ("priorities", "PRIORITY")):
        rows = (
            (
                *(c["name"], f"{c['observed']:,} of {c['expected']:,}", f"{c['coverage']:.1%}"),
                ", ".join(f"{count} {cause}" for cause, count in c["not_observed"].items()) or None,
                " ".join(f"{f} {share:.0%}" for f, share in c["completeness"].items() if share < 1),
                ": ".join(filter(None, (c["verdict"], c["reason"]))) or None,
            )
            for c in found[key]
        )
        print_table((name, "OBSERVED", "COVERAGE", "NOT OBSERVED", "INCOMPLETE", "VERDICT"), rows)
    if from_lists := sum(shop["from_lists"] for shop in found["shops"]):
        click.echo(f"{from_lists:,} prices came from category pages or other lists.")
