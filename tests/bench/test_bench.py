"""The benchmarks do the work that they time. How long it takes is never asserted."""

import gzip

import pytest
from click.testing import CliRunner

from lowtide.errors import UserError
from lowtide.reading import extract
from sim.bench.filling import Filler, _id
from sim.bench.plan import Plan, Size
from sim.bench.results import Figure, Report, Result
from sim.bench.run import PARTS, run
from sim.bench.saved_pages import SavedShop
from sim.bench.stage import open_stage
from sim.cli.bench import bench
from sim.shop import Catalog, Shop, splice
from sim.shop.pages import Pages

TINY = Size(1, 1, 20, 40, 30, 5, 0, 0, 0, 0)


@pytest.mark.slow
async def test_a_tiny_run_does_its_work():
    names = ["charts", "lists", "export", "alerts", "reports", "reading", "soak"]
    report = await run(names, Plan(TINY, in_process=True))

    assert report.passed, report.text()
    assert set(report.parts) == {*names, "import"}
    figures = {f.name: f.value for result in report.parts.values() for f in result.figures}
    assert "all 60 alerts" in figures
    assert figures["accepted"] > 0
    assert figures["new prices"] > 40
    assert figures["with a price"] == figures["pages"] == 1


@pytest.mark.slow
async def test_seeded_products_are_fetched_and_keep_their_own_identity():
    plan, quiet = Plan(TINY, in_process=True), lambda _: None
    async with open_stage(plan, Shop(Catalog(2)), quiet, min_interval="12h") as stage:
        await stage.server.stop()
        await (await Filler.of(stage)).fill_to(10)
        await stage.server.start()
        await stage.until_counted("outcomes", 10)
        assert not (await stage.counted("outcomes"))["failure"]
        product = await stage.server.admin.get(f"/products/{_id('p', 3, 10)}")
        assert product["product_id"] == _id("p", 3, 10)
        assert product["url"].startswith(stage.shop.origin)


def test_saved_pages_are_served_at_the_prices_that_are_recorded(tmp_path):
    catalog = Catalog(1)
    page = splice.gzipped(Pages().render(catalog.products[0], "https://shop.example/p", []))
    (tmp_path / "page.html.gz").write_bytes(page)
    shop = SavedShop(catalog, tmp_path)
    shop.set_change_chance(1)

    bodies = [shop.answer("/p/0", {}).body for _ in range(2)]

    read = [extract(gzip.decompress(body), shop.url(0)).price * 100 for body in bodies]
    assert read == [served.cents for served in shop.take_record().served]
    assert read[0] < read[1] == catalog.products[0].cents


async def test_mistakes_are_named_before_a_server_starts(tmp_path):
    with pytest.raises(UserError, match="no part named 'fetch'"):
        await run(["fetch"], Plan(TINY))
    with pytest.raises(UserError, match=r"has no \.html"):
        await run(["fetching"], Plan(TINY, pages=tmp_path))


def test_work_left_undone_fails_a_run_and_a_missed_goal_only_shows():
    slow = Report("", True, {"reports": Result(1, [Figure("accepted", 4, at_least=5)])})
    assert slow.passed
    assert "MISSED" in slow.text()
    assert not Report("", True, {"reports": Result(1, [], "none was accepted")}).passed


def test_the_help_names_every_part():
    text = CliRunner().invoke(bench, ["--help"]).output
    assert [name for name in PARTS if name not in text] == []
