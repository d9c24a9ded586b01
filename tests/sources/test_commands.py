import json

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.cli.user.plan import plan as plan_command
from lowtide.errors import UserError
from lowtide.scheduling.coverage import plan
from tests.support.fixtures import QUICK, lowtide, shown, track


def planned(*arguments):
    return CliRunner().invoke(plan_command, " ".join(map(str, arguments)).split())


def test_plan_from_numbers():
    numbers = "--pages 180000 --crawl-delay 2 --limit 10"
    assert "take 100 hours" in planned(numbers).output
    assert planned(numbers, "--deadline 100h").exit_code == 0
    assert "43,200 pages fit" in str(planned(numbers, "--deadline 24h").exception)
    assert plan(10, 1, promised=2).takes_s is None


@pytest.mark.parametrize(
    "given",
    ["--pages 5", "--limit 1", "--pages 5 --limit nan", "--pages 5 --limit 1 --deadline 0s"],
)
def test_plan_mistakes(given):
    assert isinstance(planned(given).exception, UserError)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**7), st.integers(1, 60))
def test_a_deadline_is_feasible_from_exactly_the_time_it_takes(pages, delay):
    takes = pages * delay * 1000
    assert plan(pages, 1 / delay, deadline=takes).feasible
    assert plan(pages, 1 / delay, deadline=takes - 1).pages_by_deadline == pages - 1


async def test_choosing_a_candidate_keeps_the_files_hints_and_plan_knows_the_shop(start, shop):
    server = await start(rules=f'{QUICK}\nhints = {{currency = "CAD"}}')
    shop.routes["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.02"
    shop.routes["/k"] = "<h1>Kettle</h1><p class=price><s>$33</s> $30</p><button>Buy now</button>"
    product = (await track(server.admin, f"{shop.url}/k", 1))["product_id"]
    (page := server.folder / "k.html").write_text(shop.routes["/k"])
    ran = await lowtide("check", page, "--url", f"{shop.url}/k", "--choose", 2, server=server)
    assert "33.00, for everyone" in ran.out, ran.err
    await shown(server.admin, product, 3300)
    assert (await server.admin.get(f"/products/{product}"))["currency"] == "CAD"

    await server.admin.delete(f"/products/{product}/choice")
    options = ("--cookie", "a=1", "--hint", "locale=", "--json")
    controls = json.loads((await lowtide("shop", "example", *options, server=server)).out)
    assert (controls["cookies"], controls["hints"]) == ({"a": "1"}, {})
    await shown(server.admin, product, 3000)

    found = json.loads(planned("example --json --data", server.data).output)
    assert (found["pages"], found["requests_per_second"]) == (1, 50)
