"""Which refusals slow a whole shop down, and which concern only their page."""

import pytest

from tests.support.fixtures import fetched_again, track, until
from tests.support.site import answer


async def share(server):
    return (await server.admin.get("/status"))["shops"][0]["backoff_share"]


async def test_members_only_links_do_not_slow_a_healthy_shop(server, shop):
    await track(server.admin, shop.sell("/k", "79.99"), 100)
    shop.routes |= {f"/members/{n}": 403 for n in range(12)}
    await server.admin.post("/products", {"urls": [f"{shop.url}/members/{n}" for n in range(12)]})
    while not all(len(shop.hits(f"/members/{n}")) > 1 for n in range(12)):
        await fetched_again(shop, "/k", 1)
        assert await share(server) == 1


async def test_a_page_that_turns_members_only_slows_its_shop_once(server, shop):
    await track(server.admin, shop.sell("/k", "79.99"), 100)
    await track(server.admin, shop.sell("/club", "9.99", sku="C"), 100)
    shop.routes["/club"], served, shares = 403, len(shop.hits("/club")), []
    while len(shop.hits("/club")) < served + 5:
        await fetched_again(shop, "/k", 1)
        shares.append(await share(server))
    assert 0.5 <= min(shares) < 1


@pytest.mark.parametrize(
    "refusal",
    [430, answer(202, x_amzn_waf_action="challenge"), answer(405, x_amzn_waf_action="captcha")],
    ids=["430", "challenge", "captcha"],
)
async def test_a_block_slows_the_shop_and_the_link_lives(server, shop, refusal):
    shop.routes["/k"] = refusal
    await server.admin.post("/products", {"urls": [f"{shop.url}/k"]})
    await until(lambda: shop.hits("/k"))

    async def slowed():
        return await share(server) < 1

    await until(slowed, timeout=10)
    alert = await track(server.admin, shop.sell("/k", "79.99"), 100)
    assert alert["current_cents"] == 7999


async def test_a_page_behind_a_sign_in_says_so(server, shop):
    shop.routes["/k"] = 401
    body = {"product_url": f"{shop.url}/k", "target_cents": 1}
    status, problem = await server.admin.call("POST", "/alerts", body)
    assert (status, "needs a sign-in" in problem["detail"]) == (422, True)
