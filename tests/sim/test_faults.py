import asyncio
import json
import os
import subprocess
import sys
from collections import Counter
from functools import cache
from pkgutil import resolve_name
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from lowtide.errors import UserError
from sim.cli.faults import faults
from sim.scenarios.faults.model import CHECKERS
from sim.scenarios.faults.mutations import MUTATIONS, Mutation
from sim.scenarios.faults.plan import CHANCES
from sim.scenarios.faults.run import run_seed
from sim.scenarios.faults.untidiness import EPISODES, HABITS, SLIPS, TRAITS
from sim.scenarios.faults.world.loop import Process, Stuck, VirtualLoop

SEEDS = (*range(36), 48)

verdict_of = cache(run_seed)
# These run in one worker, so that each seed is played once.
shares_verdicts = pytest.mark.xdist_group("seeds")


@cache
def passes_without_a_flaw(seed, storm):
    return not run_seed(seed, storm=storm).violations


# Most flaws would use up all the time allowed for healing.
@patch("sim.scenarios.faults.run.HEALING_S_MAX", 100)
def is_caught(mutation):
    """Whether its own check fails on a seed that passes without it, and with no error raised."""
    for seed in range(150):  # most are caught by one of the first three
        violations = run_seed(seed, mutation).violations
        errors = [each.text for each in violations if each.check == "soundness"]
        assert mutation.check == "soundness" or not errors, f"the flaw raises: {errors}"
        failed = any(each.check == mutation.check for each in violations)
        if failed and passes_without_a_flaw(seed, mutation.storm):
            return True
    return False


@shares_verdicts
@pytest.mark.parametrize("seed", SEEDS)
def test_every_promise_is_kept(seed):
    assert verdict_of(seed).violations == []


@shares_verdicts
def test_the_seeds_meet_every_fault_and_every_case():
    mishaps = {"crash", "stall", "takeover", "fenced", "log wiped", "store down", "receiver down"}
    unstruck = {*CHANCES, *mishaps, "shop blocks", "shop says 429"}
    unstruck |= {*TRAITS, *SLIPS, *HABITS, *EPISODES}
    cases = {"parked changes", "rearm commands", "delete commands", "repeated deliveries"}
    unchecked = {*cases, "notifications", "waits asked for", "back-offs"}
    sources = {f"segments by {source}" for source in ("fetch", "feed", "sibling", "crowd")}
    holds = {"prices released", "prices rejected", "watchers asked"}
    unchecked |= {*sources, *holds, "confirmations by 304", "item changes"}
    kinds = {f"{kind} notifications" for kind in ("below", "rise", "stock", "low", "compare")}
    states = {f"alerts {state}" for state in ("cooling", "done", "expired", "failed", "moved")}
    unchecked |= {*kinds, *states, "further drops", "held jumps", "ticks", "splits"}
    # Any change to the actors gives each seed another course, so a rare case may need more seeds.
    for seed in range(200):
        verdict = verdict_of(seed)
        assert verdict.violations == [], f"seed {seed}"
        unstruck -= set(verdict.faults)
        unchecked -= set(+Counter(verdict.checked))
        if not (unstruck or unchecked):
            break
    assert (unstruck, unchecked) == (set(), set())


@pytest.mark.parametrize(
    "storm",
    [
        ["call repeated"],  # jobs are granted in a reply that nobody hears
        ["slow read", "crash before append"],  # a product changes lane while it is being ordered
        ["slow page", "slow connection", "call lost"],  # two fetches of one page overtake
    ],
    ids=", ".join,
)
@pytest.mark.slow
def test_promises_are_kept_in_a_storm(storm):
    assert [run_seed(seed, storm=storm).violations for seed in range(3)] == [[]] * 3


@shares_verdicts
@pytest.mark.parametrize("hash_seed", ["1", "2"])
@pytest.mark.slow
def test_a_seed_replays_in_another_process(hash_seed):
    program = "from sim.cli.faults import faults; faults()"
    printed = subprocess.run(
        [sys.executable, "-c", program, "--seed", "3", "--seeds", "4", "--json"],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        check=True,
    )
    digests = [run["digest"] for run in json.loads(printed.stdout)["seeds"]]
    assert digests == [verdict_of(seed).digest for seed in range(3, 7)]
    assert len(set(digests)) == 4


@pytest.mark.parametrize("name", MUTATIONS)
@pytest.mark.slow
def test_each_flaw_is_caught_by_its_own_check(name):
    assert is_caught(MUTATIONS[name])


@pytest.mark.parametrize("name", MUTATIONS)
def test_each_flaw_replaces_something_that_exists(name):
    assert all(resolve_name(target) is not None for target in MUTATIONS[name].patches)


def test_each_check_has_a_flaw_to_catch():
    assert {each.check for each in MUTATIONS.values()} == {each.name for each in CHECKERS}


def test_a_flaw_that_only_raises_does_not_count_as_caught():
    raises = Mutation(
        "deliveries", {"actors.notifier.scheduler.DeliveryScheduler.reload": lambda: None}
    )
    with pytest.raises(AssertionError, match=r"the flaw raises.*TypeError"):
        is_caught(raises)


def test_a_frozen_process_waits_while_others_go_on():
    loop, frozen, woke = VirtualLoop(), Process("frozen", frozen_until_s=500), {}

    async def nap(name):
        await asyncio.sleep(60)
        woke[name] = loop.time()

    async def main():
        await asyncio.gather(
            loop.create_task(nap("frozen"), context=frozen.context()), nap("other")
        )

    loop.play(main(), Process("other"))
    assert woke == {"other": 60, "frozen": 560}


def test_a_loop_that_never_rests_ends_the_run():
    async def spin():
        while True:
            await asyncio.sleep(0)

    with pytest.raises(Stuck, match="spinner"):
        VirtualLoop().play(spin(), Process("spinner"))


def test_the_command_traces_a_seed_and_fails_with_a_check():
    result = CliRunner().invoke(faults, ["--seed", "1", "--trace"])
    assert result.exit_code == 0
    assert "1 of 1 seeds passed" in result.stdout
    assert verdict_of(1).digest in result.stdout
    assert "shard-0#0 commits owners" in result.stderr

    result = CliRunner().invoke(faults, ["--seed", "1", "--mutation", "position-apart"])
    assert result.exit_code == 1
    assert "seed 1, log, at" in result.stdout

    assert isinstance(CliRunner().invoke(faults, ["--seeds", "2", "--trace"]).exception, UserError)


@pytest.mark.slow
def test_failing_seeds_are_named_from_several_processes():
    options = ["--seeds", "2", "--jobs", "2", "--mutation", "position-apart", "--json"]
    result = CliRunner().invoke(faults, options)

    runs = json.loads(result.stdout)["seeds"]
    assert [run["seed"] for run in runs] == [0, 1]
    assert result.exit_code == 1
    for run in runs:
        assert (f"seed {run['seed']}, " in result.stderr) == bool(run["violations"])


def test_the_command_lists_the_mutations_and_refuses_others():
    listed = CliRunner().invoke(faults, ["--mutation", "list"]).stdout
    assert all(name in listed for name in MUTATIONS)
    assert isinstance(CliRunner().invoke(faults, ["--mutation", "none"]).exception, UserError)
