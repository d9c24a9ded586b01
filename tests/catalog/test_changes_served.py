"""Whole-catalog rules and corrections, through a real server."""

import json

import pytest

from sim.scenarios.catalog.run import table
from tests.catalog.test_catalogs import first_item, new_catalog, put, run
from tests.e2e.test_choices import two_prices
from tests.support.fixtures import lowtide


@pytest.mark.slow
async def test_rules_are_each_members_own_and_tell_once_across_a_restart(server, shop):
    admin, ada = server.admin, await server.admin.new_user("ada")
    rows = "\n".join(f"{n},Acme,100,{shop.sell(f'/{n}', '90.00', sku=n)}" for n in "ABC")
    catalog = await new_catalog(admin, f"sku,brand,own price,url\n{rows}", continuous=False)
    path = f"/catalogs/{catalog}"
    assert (await ada.call("POST", f"{path}/rules", {"rule": "move"}))[0] == 404
    await put(admin, f"{path}/members", user="ada", role="viewer")
    for body, problem in (
        ({"rule": "undercut", "brand": "Acne"}, "there is no item in the brand Acne"),
        ({"rule": "under_map"}, "has a minimum advertised price"),
        ({"rule": "move"}, "has no schedule"),
    ):
        made = await ada.post(f"{path}/rules", body)
        assert problem in made["problem"]
        assert await ada.post(f"{path}/rules", body) == made
    assert (await admin.call("DELETE", f"/rules/{made['rule_id']}"))[0] == 404
    assert (await admin.call("GET", f"{path}/changes?rule={made['rule_id']}"))[0] == 404
    assert (await ada.call("POST", f"{path}/rules", {"rule": "under_map", "percent": 5}))[0] == 422
    await put(admin, f"{path}/members", user="ada", role=None)

    async def command(*words):
        ran = await lowtide("catalog", words[0], "Gear", *words[1:], server=server)
        assert ran.status == 0, ran.err
        return ran.out

    rule = json.loads(await command("rule", "--undercut", "5%", "--json"))["rule_id"]
    await run(admin, catalog)
    await server.restart()
    shop.sell("/A", "99.00", sku="A")
    shop.sell("/B", "94.50", sku="B")
    await run(admin, catalog)
    events = [each["facts"]["event"] for each in await admin.all("notifications")]
    assert sorted(events) == ["rules.matched", "run.accepted", "run.accepted"]
    assert await ada.all("notifications") == []
    (listed,) = (await admin.get(f"{path}/rules"))["rules"]
    assert (listed["last_run"], listed["matches"], listed["standing"]) == (2, 0, 2)
    assert len(await table(admin, catalog, "changes", f"run=1&rule={rule}")) == 3

    first = await admin.get(f"{path}/changes?limit=1&shop=example")
    rest = await admin.get(f"{path}/changes?shop=example&cursor={first['next']}")
    assert [each["sku"] for each in first["changes"] + rest["changes"]] == ["A", "B"]
    assert "$90.00  $99.00  +10.0%" in await command("changes")
    assert "104.92" in await command("index", "--by", "brand")
    assert rule not in await command("rules", "--delete", rule)


@pytest.mark.slow
@pytest.mark.parametrize("is_admin", [True, False])
async def test_a_corrected_reading_is_no_cut(server, shop, is_admin):
    """An admin corrects every catalog, and anyone else the catalogs that they own."""
    bob = await server.admin.new_user("bob")
    user = server.admin if is_admin else await server.admin.new_user("ada")
    shop.routes["/a"] = two_prices(899, 799)
    catalog = await new_catalog(user, f"sku,url\nA,{shop.url}/a", continuous=False)
    bobs = await new_catalog(bob, f"sku,url\nA,{shop.url}/a", continuous=False)
    await run(user, catalog)
    shop.routes["/a"] = two_prices(900, 799)
    await run(user, catalog)
    assert len(await table(user, catalog, "changes")) == 1
    await user.post(f"/catalogs/{catalog}/rules", {"rule": "move"})

    product = (await first_item(user, catalog))["listings"][0]["product_id"]
    await user.post(f"/products/{product}/choice", {"cents": 79_900})
    await first_item(user, catalog, lambda item: item["cheapest_cents"] == 79_900)
    assert await table(user, catalog, "changes") == []
    await run(user, catalog)
    assert await table(user, catalog, "changes") == []
    observed = await table(user, catalog, "observations")
    assert {(row["price_cents"], row["quality"]) for row in observed} == {
        (None, "rejected"),
        (79_900, "accepted"),
    }
    points = (await user.get(f"/catalogs/{catalog}/index"))["catalog"]["points"]
    assert [point["index"] for point in points] == [100, 100, 100]
    assert {each["facts"]["event"] for each in await user.all("notifications")} == {"run.accepted"}
    await run(bob, bobs)
    assert (await first_item(bob, bobs))["cheapest_cents"] == (79_900 if is_admin else 90_000)

    shop.routes["/a"] = two_prices(900, 750)
    await run(user, catalog)
    (cut,) = await table(user, catalog, "changes")
    assert (cut["old_cents"], cut["new_cents"]) == (79_900, 75_000)
