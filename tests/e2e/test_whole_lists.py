import pytest

from lowtide.sources.bot_auth import DIRECTORY_PATH
from tests.reading.test_lists import category
from tests.support.fixtures import inbox_of, lowtide, until


def open_shop(shop):
    """Four products on two pages, of which the second names itself as the next."""
    onward = '<a rel="next" href="/kettles/page/2">Next</a>'
    shop.routes["/kettles"] = category("<p>$10</p>", "<p>$20</p>", after=onward)
    shop.routes["/kettles/page/2"] = category("", "", "<p>$30</p>", "<p>$40</p>", after=onward)
    for n in range(4):
        shop.sell(f"/p/{n}", f"{n + 1}0.00", title=f"Kettle {n}", sku=f"K{n}")
    return f"{shop.url}/kettles"


async def targets(client):
    alerts = await client.all("alerts")
    return sorted(alert["target_cents"] or 0 for alert in alerts)


async def settle_at(client, wanted):
    async def check():
        return await targets(client) == wanted

    await until(check)


@pytest.mark.slow
async def test_a_category_on_the_command_line(server, shop):
    url = open_shop(shop)
    ran = await lowtide("check", url, server=server)
    assert (ran.status, "20 USD" in ran.out, "/kettles/page/2" in ran.out) == (0, True, True)

    ran = await lowtide("track", url, "--drop", "10%", server=server)
    assert "Club Kettle 1" in ran.out
    assert "--pick all" in ran.err
    assert await targets(server.admin) == []

    options = ("--drop", "10%", "--pages", "9", "--pick")
    ran = await lowtide("track", url, *options, "1,3-4", server=server)
    assert "New alerts: 3." in ran.out, ran.err
    await settle_at(server.admin, [900, 2700, 3600])
    ran = await lowtide("track", url, *options, "all", server=server)
    assert "New alerts: 1, and 3 that you had already" in ran.out

    shop.sell("/p/2", "26.00", title="Kettle 2", sku="K2")
    assert len(await inbox_of(server.admin, 1)) == 1
    # Requests are signed only if the operator asks.
    assert not any("Signature" in seen.headers for seen in shop.seen)
    assert (await server.admin.call("GET", DIRECTORY_PATH))[0] == 404
