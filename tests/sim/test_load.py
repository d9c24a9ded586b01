"""The load test against a real server. Speed is reported there, and never asserted here."""

import json

import pytest
from click.testing import CliRunner

from lowtide.errors import UserError
from sim.cli.group import sim
from sim.scenarios.load.plan import Plan
from sim.scenarios.load.run import run


@pytest.mark.slow
def test_a_short_run_keeps_every_promise():
    options = "--in-process --limit 100 --products 50 --alerts 200 --seconds 3 --json"
    options += " --reports 20 --charts 5 --untidiness 10 --shops 2"
    result = CliRunner().invoke(sim, ["load", *options.split()], catch_exceptions=False)
    report = json.loads(result.stdout)

    assert not any(report["faults"].values()), report["faults"]
    assert report["notifications"] == report["expected_notifications"] > 0
    assert report["misbehaviours"]["stuck validators"] == 1
    assert report["crowd"]["accepted_a_second"] > 0
    assert report["charts"]["a_second"] > 0
    assert 0 < report["fullest_window"] <= 50
    assert result.exit_code == (0 if report["passed"] else 1)


@pytest.mark.slow
async def test_promises_survive_killing_the_server():
    plan = Plan(limit=100, seconds=2, products=50, alerts=200, in_process=True, kills=2)
    report = await run(plan)

    assert [check for check in report.promises() if not check.passed] == []
    assert [death.role for death in report.deaths] == ["gateway", "gateway"]


def test_added_settings_may_not_replace_those_that_the_test_needs():
    plan = Plan(limit=1, seconds=1, products=1, alerts=1, more_settings="[network]")
    with pytest.raises(UserError, match="network"):
        plan.settings(["127.0.0.1:1"], {})
