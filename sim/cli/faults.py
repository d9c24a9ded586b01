"""`lowtide sim faults`: the real actors on a virtual clock, under faults that a seed chooses."""

import os
import sys
import time
from collections import Counter

import click

from lowtide.errors import UserError
from lowtide.terminal import Progress, json_option, print_json, print_table


@click.command(context_settings={"show_default": True})
@click.option("--seed", type=click.IntRange(0), default=0, help="The first seed.")
@click.option(
    "--seeds", type=click.IntRange(1), default=1, metavar="COUNT", help="How many seeds to run."
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    default=os.cpu_count() or 1,
    show_default="one a core",
    help="How many processes share the seeds.",
)
@click.option("--trace", is_flag=True, help="Print every event of one seed to stderr.")
@click.option(
    "--mutation",
    metavar="NAME",
    help="Take a safeguard away, to see its check fail. `--mutation list` names them.",
)
@json_option
def faults(
    seed: int, seeds: int, jobs: int, trace: bool, mutation: str | None, as_json: bool
) -> None:
    """Crash, stall and cut off the actors, and check every promise. A seed replays exactly.

    Exits with 1 if a check fails.
    """
    import msgspec

    from sim.scenarios.faults.campaign import run_seeds
    from sim.scenarios.faults.mutations import MUTATIONS

    if mutation == "list":
        print_table(("mutation", "check"), [(name, m.check) for name, m in MUTATIONS.items()])
        return
    if mutation is not None and mutation not in MUTATIONS:
        raise UserError(f"there is no mutation {mutation!r}; `--mutation list` names them")
    if trace and seeds > 1:
        raise UserError("--trace follows one seed; leave out --seeds")
    tracer = (lambda line: click.echo(line, err=True)) if trace else None
    struck: Counter[str] = Counter()
    checked: Counter[str] = Counter()
    runs, failed, cpu_s, progress = [], 0, 0.0, Progress(time.monotonic)
    for verdict, used_s in run_seeds(range(seed, seed + seeds), mutation, jobs, tracer):
        struck.update(verdict.faults)
        checked.update(verdict.checked)
        failed += bool(verdict.violations)
        cpu_s += used_s
        violations = msgspec.to_builtins(verdict.violations)
        runs.append({"seed": verdict.seed, "digest": verdict.digest, "violations": violations})
        for found in verdict.violations:
            line = f"seed {verdict.seed}, {found.check}, at {found.at_s} s: {found.text}"
            click.echo(line, err=as_json)
        if not trace:
            progress.show(f"{len(runs)} of {seeds} seeds, {failed} failed")
    cpu_s = round(cpu_s, 2)

    if as_json:
        totals = {"faults": struck, "checked": checked, "cpu_s": cpu_s}
        print_json({"passed": not failed, "failed": failed, **totals, "seeds": runs})
    else:
        print_table(("fault", "times"), sorted(struck.items()))
        click.echo()
        print_table(("checked", "times"), sorted(checked.items()))
        click.echo(f"\n{seeds - failed} of {seeds} seeds passed, in {cpu_s} s of CPU.")
        if seeds == 1:
            click.echo(f"The trace's digest is {verdict.digest}.")
        elif failed:
            click.echo("To follow one: lowtide sim faults --seed N --trace")
    sys.exit(1 if failed else 0)
