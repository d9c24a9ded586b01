"""The cluster on several hosts. Times are reported by `lowtide sim partitions`, never asserted."""

import subprocess
import sys

import psutil
import pytest
from click.testing import CliRunner

from sim.cli.group import sim
from sim.harness.processes import ProcessTree
from sim.harness.receiver import Delivery, Notification
from sim.scenarios.partitions.cuts import longest_stall_s
from sim.scenarios.partitions.kinds import Kind
from sim.scenarios.partitions.run import obstacle, run
from tests.support.fixtures import until


@pytest.fixture
def namespaces():
    if reason := obstacle():
        pytest.skip(reason)


def told(*times):
    return [Delivery(at, Notification("n", "u", "a", 1, seen_at)) for seen_at, at in times]


def test_a_stall_is_not_hidden_by_a_backlog_or_by_work_that_goes_on_for_a_while():
    assert longest_stall_s(told((90, 101), (95, 110), (119, 120)), 100, 121) == 20
    assert longest_stall_s(told((101, 102), (129, 130)), 100, 131) == 29
    assert longest_stall_s(told((101, 102), (140, 141)), 100, 110) == 9


def test_it_says_why_it_cannot_run(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = CliRunner().invoke(sim, ["partitions"])
    assert result.exit_code == 0 and result.stdout.startswith("Skipped: ")


@pytest.mark.slow
async def test_killing_it_leaves_nothing_behind(namespaces, tmp_path):
    interfaces, processes = set(psutil.net_if_addrs()), ProcessTree()
    options = ["--members", "1", "--kind", "node", "--keep", tmp_path / "kept"]
    with subprocess.Popen([sys.executable, "-m", "gateway", "sim", "partitions", *options]) as ran:
        try:
            processes.follow(ran.pid)
            await until(lambda: list(tmp_path.glob("kept/redis/*.log")), 90)
            assert len(processes.living()) > 10
            assert set(psutil.net_if_addrs()) == interfaces
        finally:
            ran.kill()
    assert await processes.sweep(30) == []


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_promises_hold_when_a_node_comes_back_with_its_old_actors(namespaces):
    report = await run(1, [Kind.RETURN], limit=10, hold_s=0, members=1)

    assert all(check.passed for check in report.promises()), report.text()
    assert report.cuts[0].old_actors > 0
