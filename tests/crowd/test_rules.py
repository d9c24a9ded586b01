import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from lowtide.changes import ALL_TIME_LOW, PRICE, Watch
from lowtide.crowd.claims import CLAIMS_MAX, PROMPT, Claim, add_claim, findings
from lowtide.crowd.trust import Finding, Trust
from lowtide.observations import Cause, Failure
from lowtide.products import Product, price, verification
from lowtide.products.events import CheckWanted, Want
from lowtide.products.product import Schedule
from lowtide.products.reports import is_withdrawn, on_report
from lowtide.products.schedule import fetches_saved
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR, MINUTE
from tests.support.products import at_time

SHOP = Shop()
quick = settings(derandomize=True, max_examples=150, deadline=None)


def kettle(**watch):
    product = Product("000p", "", "", Schedule(Lane.HOT, 0, Lane.HOT))
    product.watch = Watch(1, {PRICE: 6500}, **watch)
    price.confirm(product, 9000, "in_stock", 0, at_time(0))
    return product


def claim(cents, at=5 * MINUTE, *, by="a", on=None, trusted=True, order=1):
    return Claim(by, on or by, cents, at, trusted, order)


def tell(product, *args, stock=None, audit=False, **fields):
    return on_report(product, claim(*args, **fields), stock, SHOP, audit=audit)


reports = st.lists(
    st.tuples(
        st.sampled_from([999, 7400, 8100, 8190, 9000, 9000, 9900, 9901]),
        st.integers(1, 5 * HOUR),
        st.sampled_from("abcdefghijkl"),
        st.booleans(),
        st.sampled_from([None, "in_stock", "out_of_stock"]),
    ),
    max_size=30,
)


def replay(product, said, **fields):
    at = 0
    for cents, wait, by, audit, stock in said:
        at += wait
        tell(product, cents, at, by=by, audit=audit, stock=stock, **fields)
        yield at


@quick
@given(reports)
def test_no_reports_move_a_series_or_put_off_the_daily_fetch(said):
    product = kettle()
    change = copy.deepcopy(product.latest_change())
    for _ in replay(product, said):
        assert product.latest_change() == change
        assert len(product.leads.claims) <= CLAIMS_MAX
        assert (
            product.schedule.since == 0 or product.schedule.since < product.schedule.wake_at < DAY
        )


@quick
@given(reports)
def test_one_network_never_moves_history_over_a_tenth_from_the_confirmed_price(said):
    product = kettle()
    for _ in replay(product, said, on="one"):
        assert 8100 <= product.shown.value <= 9900


@quick
@given(reports)
def test_strangers_never_change_the_price_or_stand_in_for_a_fetch(said):
    product = kettle()
    for _ in replay(product, said, trusted=False):
        assert (product.shown.value, product.schedule.since) == (9000, 0)
        assert product.shown.last_seen <= 2 * HOUR


@quick
@given(st.lists(st.tuples(st.sampled_from(Finding), st.sampled_from("xy"), st.integers(0, DAY))))
def test_trust_needs_news_and_never_survives_a_contradiction(events):
    trust, now, news = Trust("a"), 0, 0
    for finding, shop, wait in events:
        now += wait
        trust, news = trust.after(finding, shop, now), news + (finding is Finding.NEWS)
        assert not trust.trusted or (news >= 2 and finding is not Finding.CONTRADICTED)
        assert not trust.ignored(now + 13 * DAY)


def test_one_misread_shop_does_not_ruin_an_install_but_steady_lying_does():
    trust = Trust("a")
    for page in range(15):
        trust = trust.after(Finding.CONTRADICTED, "x", page * HOUR)
    assert not trust.ignored(15 * HOUR)
    for _ in range(10):
        trust = trust.after(Finding.CONTRADICTED, "x", 16 * HOUR)
    assert trust.ignored(16 * HOUR)


def test_a_big_change_waits_for_a_trusted_witness_on_another_network_within_the_hour():
    product = kettle()
    assert tell(product, 6000)[-1] == CheckWanted(Want.VOUCHED)
    tell(product, 6000, by="b", on="a")
    assert tell(product, 6000, by="c", trusted=False)[-1] == CheckWanted(Want.ALERTING)
    tell(product, 6000, 2 * HOUR, by="d")
    assert product.shown.value == 9000
    tell(product, 6000, 2 * HOUR + MINUTE, by="e")
    assert (product.shown.value, product.shown.source) == (6000, "crowd")


def test_a_lie_cannot_be_taken_back_or_kept_newer_than_the_fetch():
    lie = claim(8200, order=1)
    assert add_claim(add_claim((), lie), claim(8201, 6 * MINUTE, order=2)) == (lie,)


def test_a_lie_is_withdrawn_even_from_under_a_return_to_the_true_price():
    product = kettle()
    tell(product, 8200)
    lie = tell(product, 9000, 6 * MINUTE)[0].segment
    for segment in (product.shown, lie):
        assert is_withdrawn(segment, product.confirmed, 9000, 7 * MINUTE)
    assert not is_withdrawn(lie, product.confirmed, 8500, 7 * MINUTE)
    assert not is_withdrawn(lie, product.confirmed, 9000, HOUR)


def test_only_prompt_first_hand_news_earns_much_and_a_real_move_blames_nobody():
    product = kettle()
    tell(product, 8200, by="first")
    tell(product, 8200, by="copier", trusted=False)

    def found(fetched, wait=MINUTE):
        return dict(findings(product.leads.claims, 9000, fetched, 5 * MINUTE + wait))

    assert found(8200) == {"first": Finding.NEWS, "copier": Finding.ECHO}
    assert set(found(8200, PROMPT + 1).values()) == {Finding.ECHO}
    assert set(found(9000).values()) == {Finding.CONTRADICTED}
    assert found(8500) == found(9000, PROMPT + 1) == {}


def test_a_page_from_just_before_a_move_is_no_lie():
    product = kettle()
    price.confirm(product, 8500, "in_stock", HOUR, at_time(HOUR))
    assert tell(product, 9000, HOUR + 2000)[-1] == CheckWanted(Want.RUMOUR)
    assert (product.leads.claims, product.shown.value) == ((), 8500)


def test_a_match_covers_a_fetch_unless_it_is_audited_or_disputed():
    product = kettle()
    assert tell(product, 9000, HOUR, audit=True)[-1] == CheckWanted(Want.AUDIT)
    assert product.schedule.since == 0
    tell(product, 9000, 4 * HOUR)
    assert product.schedule.since == 4 * HOUR
    assert fetches_saved(6 * HOUR, 2 * HOUR) == 2
    assert fetches_saved(21 * HOUR, DAY) == 0
    tell(product, 7000, 5 * HOUR, by="b", trusted=False)
    tell(product, 9000, 5 * HOUR + 1)
    assert product.schedule.since == 4 * HOUR


def test_only_trusted_reports_keep_an_unreadable_product_checked():
    product = kettle(series={ALL_TIME_LOW: 1})
    tell(product, 8500)
    assert product.shown.value == 9000  # it would spoil the low that an alert waits for
    verification.note_failure(product, Failure(Cause.BLOCKED, "blocked"))
    tell(product, 9000, HOUR, trusted=False)
    assert product.shown.last_seen == 0
    tell(product, 8500, HOUR)
    assert (product.shown.value, product.shown.last_seen) == (8500, HOUR)
