import pytest

from sim.scenarios.crowd.scenarios import SCENARIOS, play


@pytest.mark.parametrize(
    "name",
    [
        "lowball",
        "real-drop",
        "savings",
        "blocked",
        pytest.param("all-at-once", marks=pytest.mark.slow),
    ],
)
def test_every_check_holds(name):
    checks = play(SCENARIOS[name])
    assert checks
    assert [check for check in checks if not check.passed] == []
