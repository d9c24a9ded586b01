import pytest

from sim.scenarios.year.growth import Sample, growth_checks
from sim.scenarios.year.run import run


@pytest.mark.slow
def test_alerts_stay_right_and_only_history_grows():
    report = run(days=24, interval="24h")

    assert report.passed, report.text()
    first, last = report.samples[0], report.samples[-1]
    assert last.told > 5
    assert last.history_bytes > first.history_bytes


def verdicts(objects_a_month=0, growing="notifications"):
    samples = [
        Sample(30 * n, 0, 0, 400_000 + n * objects_a_month, 0, {growing: n * 10_000})
        for n in range(1, 13)
    ]
    return [check.passed for check in growth_checks(samples)]


def test_a_leak_fails_its_own_check():
    assert verdicts() == [True, True]
    assert verdicts(growing="hand_offs") == [False, True]
    assert verdicts(objects_a_month=2400) == [True, False]  # one for each fetch
