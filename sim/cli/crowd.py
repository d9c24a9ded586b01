"""`lowtide sim crowd`: lying installs against the real actors, on a virtual clock."""

import sys

import click

from lowtide.errors import UserError
from lowtide.terminal import json_option, print_json


@click.command()
@click.argument("names", nargs=-1, metavar="[SCENARIO]...")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@json_option
def crowd(names: tuple[str, ...], seed: int, as_json: bool) -> None:
    """Attack with false reports, and check that no alert is faked, hidden or starved.

    The scenarios are lowball, real-drop, savings, blocked, colluders, shavers, repeaters and
    all-at-once; by default all run. The last four each play 32 hours.

    Exits with 1 if a check fails.
    """
    import msgspec

    from sim.scenarios.crowd.scenarios import SCENARIOS, play

    if unknown := next((name for name in names if name not in SCENARIOS), None):
        raise UserError(f"there is no scenario {unknown}; choose from {', '.join(SCENARIOS)}")
    results = {}
    for name in names or SCENARIOS:
        click.echo(name, err=as_json)
        results[name] = play(SCENARIOS[name], seed)
        if not as_json:
            click.echo("\n".join(f"  {line}" for check in results[name] for line in check.lines()))
    passed = all(check.passed for checks in results.values() for check in checks)
    if as_json:
        print_json({"passed": passed, "scenarios": msgspec.to_builtins(results)})
    sys.exit(0 if passed else 1)
