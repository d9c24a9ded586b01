from actors.core.context import Clock
from actors.fetcher.intake import ROUND_JOBS_MAX, Intake


class Lagging(Clock):
    """Each pause seems to take `step_s`."""

    step_s = at_s = 0.0

    def monotonic_s(self) -> float:
        self.at_s += self.step_s
        return self.at_s


async def test_a_fetcher_takes_less_while_its_reading_lags_and_recovers():
    intake, rooms = Intake(clock := Lagging()), []
    for clock.step_s in (0.1, 0.5, 30, 0.1):
        await intake.pause(ROUND_JOBS_MAX)
        rooms.append(intake.room)
    assert ROUND_JOBS_MAX == rooms[0] > rooms[1] > rooms[2] > 0
    assert rooms[3] == ROUND_JOBS_MAX
