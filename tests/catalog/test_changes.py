"""What moved between runs, the index and whole-catalog rules: a shard's turns, with no server."""

import math
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.shard.catalogs.messages import Revised, StartRun, Tend
from actors.shard.products.messages import Misread, Offered
from lowtide.catalog.changes import index
from lowtide.catalog.changes.index import Group
from lowtide.catalog.changes.rules import CatalogRule, Terms
from lowtide.catalog.model import Catalog, Item, Link, Thresholds, catalog_id, item_id
from lowtide.catalog.runs import run_id
from lowtide.ids import product_id
from lowtide.products import commands
from lowtide.products.offers import Offer
from lowtide.scheduling.lanes import Lane
from lowtide.times import DAY, HOUR, SECOND, to_datetime
from storage.adapters.memory import MemoryDatabase
from storage.ports import Commit, Span
from storage.queries import find, read_all
from storage.tables import TABLES
from storage.tables import catalogs as tables
from storage.tables import changes as kept
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.products import PRODUCTS
from tests.catalog.test_past import MARCH_1, apply

ID, OWNER = catalog_id("a"), "000u1"
FAILED = {"quality": "rejected", "cause": "unreachable"}
GONE = {"quality": "rejected", "cause": "gone"}


def sold_out(cents):
    return {"cents": cents, "availability": "out_of_stock"}


class Desk:
    """A catalog whose links are named like "a1": at the shop a, of the item 1."""

    def __init__(self):
        self.db, self.now, self.runs, self.items = MemoryDatabase(), MARCH_1, 0, {}
        self.catalog = Catalog(
            ID, OWNER, "Gear", "USD", 0, thresholds=Thresholds(coverage=50), continuous=False
        )

    async def add(self, *names, **fields):
        commit = Commit()
        for name in names:
            item = self.items.get(name[1:]) or Item(item_id(ID, name[1:]), name[1:])
            link = Link(f"http://{name[0]}/{name[1:]}", name[0], None, "confirmed")
            self.items[item.sku] = item = replace(item, links=(*item.links, link), **fields)
            listings = self.catalog.listings | {name[0]: self.catalog.listings.get(name[0], 0) + 1}
            self.catalog = replace(self.catalog, items=len(self.items), listings=listings)
            commit.put(tables.ITEMS, item)
        await self.db.commit(commit.put(tables.CATALOGS, self.catalog))

    async def rule(self, name, percent=0, user=OWNER, **terms):
        id = f"{ID}-{len(await kept.read_rules(self.db, ID))}"
        rule = CatalogRule(id, user, self.now, Terms(name, Decimal(percent), **terms))
        await self.db.commit(Commit().put(kept.CATALOG_RULES, rule))
        return id

    def offer(self, name, said):
        url, said = f"http://{name[0]}/{name[1:]}", {"cents": said} if type(said) is int else said
        usual = {"source": "fetch", "reader": 1, "currency": "USD"}
        return Offer(product_id(url), url, self.now, **usual | said)

    async def apply(self, message):
        turn = await apply(self.db, self.now, message)
        for each in turn.outbox:
            if each.subject == message.subject:
                await self.apply(each)
        return turn

    async def run(self, scope=(), **answers):
        """Returns its changes."""
        self.now, self.runs = self.now + DAY, self.runs + 1
        await self.apply(StartRun(ID, self.now, self.now + HOUR, scope))
        while (await self._run()).stage == "asking":
            await self.apply(Tend(ID))
        for name, said in answers.items():
            offer = self.offer(name, said)
            await self.apply(Offered(item_id(ID, name[1:]), offer.url, offer, self.runs))
        self.now += HOUR - SECOND
        while (await self._run()).stage != "over":
            await self.apply(Tend(ID))
        return await self.changes()

    async def _run(self):
        return await find(self.db, tables.RUNS, run_id(ID, self.runs))

    async def correct(self, name, cents, since):
        self.now += HOUR
        offer = self.offer(name, cents)
        item = item_id(ID, name[1:])
        await self.apply(Misread(item, offer.url, offer.product, since, self.now, offer))

    async def changes(self, rule=None, run=None):
        summary = await find(self.db, kept.RUN_SUMMARIES, run_id(ID, run or self.runs))
        found = await read_all(self.db, *kept.listed_changes(summary, rule))
        assert len(found) == summary.tally(rule).total
        return [(c.kind, c.shop + c.sku, c.old_cents, c.new_cents) for c in found]

    async def index(self, by="catalog", name=""):
        level = await find(self.db, kept.INDEX_LEVELS, kept.level_key(ID, Group(by, name)))
        points = await read_all(self.db, kept.INDEX_POINTS, kept.points_span(level))
        return [value for _, value in index.values(level, points[::-1])]

    async def told(self, event, user=OWNER):
        found = await read_all(self.db, NOTIFICATIONS, Span.prefix(user))
        found.sort(key=lambda each: each.created_at)
        return [each.about for each in found if each.about.facts["event"].startswith(event)]


@pytest.fixture
def desk():
    return Desk()


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([100, 90], [("cut", 100, 90)]),
        ([100, FAILED], []),
        ([100, FAILED, 110], [("rise", 100, 110)]),
        ([FAILED, 100], []),
        ([100, {"cents": 50, "quality": "quarantined"}], []),
        ([100, {"cents": 90, "currency": "EUR"}], []),
        ([100, sold_out(80)], [("sold_out", 100, None)]),
        ([100, sold_out(80), sold_out(70)], []),
        ([100, sold_out(80), 90], [("cut", 100, 90), ("back_in_stock", None, 90)]),
        ([100, sold_out(100), {"cents": 100, "source": "list"}], []),
        ([100, GONE], [("delisted", 100, None)]),
        ([100, GONE, FAILED, GONE], []),
        ([100, GONE, 90], [("new", None, 90)]),
        ([GONE, 90], [("new", None, 90)]),
    ],
)
async def test_what_the_last_of_a_links_answers_changes(desk, answers, expected):
    await desk.add("a1", "a2", "a3")
    for said in answers:
        found = await desk.run(a1=said, a2=5, a3=5)
    assert found == [(kind, "a1", old, new) for kind, old, new in expected]


async def test_a_quarantined_shops_moves_wait_for_the_run_that_accepts_it(desk):
    await desk.add("a1", "b1", "b2", "b3", "b4", "b5")
    await desk.run(a1=100, b1=100, b2=100, b3=100, b4=100, b5=100)
    assert await desk.run(a1=100, b1=80, b2=GONE) == []
    assert await desk.run(("a",), a1=100) == []
    found = await desk.run(a1=100, b1=80, b2=GONE, b3=100, b4=100, b5=100)
    assert found == [("cut", "b1", 100, 80), ("delisted", "b2", 100, None)]


async def test_a_link_is_new_once_if_it_was_added_after_the_first_run(desk):
    await desk.add("a1", "b1")
    assert await desk.run(("a",), a1=100) == []
    await desk.add("a2")
    assert await desk.run(a1=100, a2=FAILED, b1=100) == []
    assert await desk.run(a1=100, a2=7, b1=100) == [("new", "a2", None, 7)]
    assert await desk.run(a1=100, a2=7, b1=100) == []


async def test_a_move_that_was_seen_between_runs_is_the_next_runs(desk):
    desk.catalog = replace(desk.catalog, continuous=True)
    await desk.add("a1")
    await desk.run(a1=100)
    offer = desk.offer("a1", 90)
    await desk.apply(Offered(item_id(ID, "1"), offer.url, offer))
    assert await desk.run(a1=90) == [("cut", "a1", 100, 90)]
    (told,) = (await desk.told("run."))[1:]
    assert told.title == "Gear: 1 cut in run 2"
    assert told.text.startswith("Since run 1: 1 cut.\n1 at a: cut 10.0%, from $1.00 to $0.90\n")


PRICES = st.fixed_dictionaries({name: st.integers(1, 10**6) for name in ("a1", "a2", "b1")})


@settings(max_examples=15)
@given(PRICES, st.lists(st.tuples(st.sampled_from([(), ("a",), ("b",)]), PRICES), max_size=3))
async def test_the_index_depends_on_the_prices_and_not_on_which_run_found_them(first, later):
    desk, last = Desk(), dict(first)
    await desk.add("a1", "b1", brand="Acme")
    await desk.add("a2", brand="Other")
    await desk.run(**first)
    for scope, prices in later:
        seen = {name: cents for name, cents in prices.items() if not scope or name[0] in scope}
        await desk.run(scope, **seen)
        last |= seen
    groups = {("catalog", ""): list(first), ("shop", "b"): ["b1"], ("brand", "ACME"): ["a1", "b1"]}
    for group, names in groups.items():
        mean = math.prod(last[name] / first[name] for name in names) ** (1 / len(names))
        found = await desk.index(*group)
        assert (found[0], found[-1]) == (100, pytest.approx(100 * mean, rel=1e-6, abs=0.006))


async def test_a_run_is_compared_a_bounded_page_at_a_time(desk, monkeypatch):
    monkeypatch.setattr("actors.shard.catalogs.running._LISTINGS_PER_STEP", 10)
    names = [f"a{n}" for n in range(25)]
    await desk.add(*names)
    await desk.run(**dict.fromkeys(names, 100))
    sizes, commit = [], desk.db.commit
    desk.db.commit = lambda c: sizes.append(len(c.writes.get(kept.LINK_CHANGES, ()))) or commit(c)
    found = await desk.run(**{name: 99 - n for n, name in enumerate(names)})
    assert [change[3] for change in found] == list(range(75, 100))
    assert [size for size in sizes if size] == [10, 10, 5]
    assert "\n… and 22 more\n" in (await desk.told("run."))[-1].text


async def test_a_limit_is_told_once_and_again_after_a_further_cut_or_a_recovery(desk):
    await desk.add("a1", "a2", own_cents=100)
    rule = await desk.rule("undercut", 10)
    steps = [(91, 0), (90, 1), (90, 0), (FAILED, 0), (sold_out(95), 0), (90, 0), (80, 1), (85, 0)]
    for said, matches in [*steps, (95, 0), (90, 1)]:
        await desk.run(a1=said, a2=100)
        assert len(await desk.changes(rule)) == matches, desk.runs
    assert len(await desk.told("rules.")) == 3


async def test_a_users_rules_cover_later_items_and_share_one_message(desk):
    await desk.add("a1", brand="Acme", category="Tents", map_cents=95)
    await desk.rule("move", 10, direction="down", brand="acme")
    await desk.rule("under_map", category="tents")
    await desk.rule("move", 10, user="000u2", direction="up")
    await desk.add("a2", brand="Other", category="Tents", map_cents=50)
    await desk.add("a3", brand="ACME")
    await desk.run(a1=100, a2=100, a3=100)
    assert await desk.told("rules.") == []
    await desk.run(a1=91, a2=49, a3=90)
    (told,) = await desk.told("rules.")
    assert told.title == "Gear: 3 matches for your rules in run 2"
    assert told.text.splitlines() == [
        "A cut of 10% or more, in the brand acme: 1 cut",
        "3 ACME at a: cut 10.0%, from $1.00 to $0.90",
        "",
        "Under the minimum advertised price, in the category tents: 2 under the minimum",
        "1 Acme at a: $0.91, 4.2% under the minimum of $0.95",
        "2 Other at a: $0.49, 2.0% under the minimum of $0.50",
    ]
    assert await desk.told("rules.", "000u2") == []


async def test_a_rule_that_cannot_fire_says_so_once(desk):
    await desk.add("a1")
    await desk.rule("undercut")
    await desk.rule("move")
    await desk.run(a1=100)
    await desk.run(a1={"cents": 90, "source": "list"})
    await desk.run(a1={"cents": 80, "source": "list"})
    first, second = await desk.told("rules.cannot_fire")
    assert first.text == "Undercut, in the whole catalog: run 1 had no price that it could judge."
    assert "1 of its matches came from shops' lists" in second.text
    assert await desk.told("rules.matched") == []


async def test_a_correction_is_no_change_and_the_misread_prices_leave_every_table(
    desk, monkeypatch
):
    monkeypatch.setattr("actors.shard.catalogs.misreadings._CHANGES_PER_TURN", 1)
    await desk.add("a1", "a2", brand="Acme")
    url, rule = "http://a/1", await desk.rule("move")
    await desk.db.commit(Commit().put(PRODUCTS, commands.create(product_id(url), url, Lane.NEW, 0)))
    await desk.run(a1=100, a2=100)
    true_day, since = to_datetime(desk.now).date(), desk.now
    await desk.run(a1=121, a2=81)
    await desk.run(a1=sold_out(121), a2=81)
    assert await desk.index("brand", "Acme") == [100, 99, 99]
    false_day = to_datetime(desk.now).date()
    desk.now += DAY
    await desk.correct("a1", 70, since)
    await desk.apply(Revised(ID, rebuild=True))

    async def shown(day):
        ((_, prices),) = await tables.items_with_prices(
            desk.db, desk.catalog, [desk.items["1"]], day
        )
        return (offer := prices.listings[url].offer) and offer.cents

    assert [await shown(day) for day in (true_day, false_day, None)] == [100, None, 70]
    observed = await read_all(desk.db, tables.OBSERVED_BY_NUMBER, Span())
    observed = await tables.without_misread(desk.db, ID, observed)
    assert [each.offer.cents for each in observed] == [100, 100, None, 81, None, 81]
    assert await desk.changes(run=2) == await desk.changes(rule, 2) == [("cut", "a2", 100, 81)]
    assert await desk.changes(run=3) == [("sold_out", "a1", None, None)]
    assert await desk.run(a1=70, a2=81) == [("back_in_stock", "a1", None, 70)]
    assert await desk.index("brand", "Acme") == [100, 90, 90, 90]
    assert await desk.run(a1=63, a2=81) == [("cut", "a1", 70, 63)]

    await desk.db.commit(Commit().put(tables.CATALOGS, replace(desk.catalog, deleted=True)))
    for _ in range(2):
        await desk.apply(Tend(ID))
    left = {table for table in TABLES if await desk.db.scan(table, Span(), limit=1)}
    assert left == {NOTIFICATIONS, PRODUCTS}
