"""The rules by which a shop's validators earn and lose belief."""

import pytest

from lowtide.scheduling import conditional
from lowtide.scheduling.conditional import Finding, Kind, Stamps, Terms, Trial
from lowtide.times import DAY, HOUR

DATED = Kind.LAST_MODIFIED
MONDAY, TUESDAY = "Mon, 04 Jan 2027 10:00:00 GMT", "Tue, 05 Jan 2027 10:00:00 GMT"


def findings_of(*answers):
    """Each answer is a page's date and price. An outdated date is answered in full."""
    stamps, price, found = Stamps(), None, []
    for date, now_costs in answers:
        condition = conditional.condition_for(stamps, Terms(), 0)
        trial = condition and Trial(condition, answered_in_full=True)
        moved = price not in (None, now_costs)
        stamps, findings = conditional.after_body(
            stamps, {DATED: date}, 0, moved=moved, trial=trial
        )
        price, found = now_costs, found + [each.right for each in findings]
    return found


@pytest.mark.parametrize(
    ("answers", "findings"),
    [
        ([(MONDAY, 9), (MONDAY, 9), (TUESDAY, 8), (TUESDAY, 8)], [True]),
        ([(MONDAY, 9), (MONDAY, 8)], [False]),
        ([(TUESDAY, 9), (MONDAY, 8)], [False]),
        ([("a", 9), ("b", 9), ("c", 8), ("d", 8)], []),
        ([(MONDAY, 9)] * 20, []),
    ],
    ids=["moves with the price", "stuck", "goes back", "never the same", "no move to judge by"],
)
def test_only_a_move_of_the_price_tells_of_a_date(answers, findings):
    assert findings_of(*answers) == findings


def test_each_suspension_doubles_the_proofs_that_are_needed():
    records, needed = {}, []
    for _ in range(8):
        proofs = 0
        while not conditional.believed(records):
            records, proofs = conditional.weighed(records, Finding(DATED, right=True)), proofs + 1
        assert conditional.believed(records) == (DATED,)
        needed.append(proofs)
        for _ in range(5):  # one fault, seen on five pages
            records = conditional.weighed(records, Finding(DATED, right=False))
    assert needed == [3, 6, 12, 24, 48, 96, 96, 96]


@pytest.mark.parametrize(
    ("skipped", "age", "sent"),
    [(7, 11 * HOUR, True), (8, 0, False), (0, 12 * HOUR, False), (0, -HOUR, False)],
)
def test_a_believed_validator_is_still_audited(skipped, age, sent):
    stamps = Stamps(DAY, {DATED: MONDAY}, skipped)
    condition = conditional.condition_for(stamps, Terms((DATED,), DAY), DAY + age)
    assert (condition and condition.headers) == ({"If-Modified-Since": MONDAY} if sent else None)
