import json

import pytest

from tests.support.fixtures import QUICK, lowtide, settings_for, track, until
from tests.support.site import answer

PAGE = "<h1>Kettle</h1><p class=price>$30</p><p>Refurbished: <i>$33</i></p><button>Buy now</button>"


@pytest.mark.slow
async def test_check_goes_through_a_running_server(start, shop):
    # On Ray, since the reading has to cross processes.
    server = await start(rules=f'{QUICK}\ncookies = {{country = "CA"}}', in_process=False)
    await track(server.admin, shop.sell("/other", "5.00"), 1)
    await server.admin.call("PATCH", "/shops/example", {"hints": {"currency": "CAD"}})
    shop.routes["/k"] = PAGE

    async def check(*options):
        return await lowtide("check", f"{shop.url}/k?add-to-cart=1", *options, server=server)

    ran = await check()
    assert "Price     30 CAD" in ran.out, ran.err
    (seen,) = shop.hits("/k")
    assert (seen.query, seen.headers["Cookie"]) == ("", "country=CA")
    assert len(shop.hits("/robots.txt")) == 1
    assert sum((await server.admin.get("/status"))["shops"][0]["products"].values()) == 1

    config = server.folder / "trial.toml"
    config.write_text(settings_for(shop, rules='hints = {price_selector = "i"}'))
    reading = json.loads((await check("--config", config, "--json")).out)
    assert (reading["price"], reading["currency"]) == ("33", "CAD")

    await server.admin.call("PATCH", "/shops/example", {"paused": True})
    ran = await check()
    assert (ran.status, "example is paused" in ran.err, len(shop.hits("/k"))) == (1, True, 2)


async def test_checks_obey_the_rules_of_any_fetch(start, shop):
    server = await start(settings_for(shop).replace("127.0.0.0/8", "127.0.0.1/32"))
    shop.routes["/robots.txt"] = "User-agent: Lowtide/0.1\nDisallow: /closed"
    shop.routes["/busy"] = answer(429, Retry_After="3600")
    user = await server.admin.new_user("ann")

    async def check(url, **more):
        return await user.call("POST", "/checks", {"url": url, **more})

    assert (await check(shop.url.replace("127.0.0.1", "127.0.0.2")))[0] == 422
    assert (await check(shop.url, hints={"currency": "CAD"}))[0] == 403
    assert "robots.txt" in (await check(f"{shop.url}/closed"))[1]["problem"]
    assert "429" in (await check(f"{shop.url}/busy"))[1]["problem"]

    async def backed_off():
        return (await server.admin.get("/shops/example/limit"))["requests_per_second"] < 100

    await until(backed_off)
    assert "try again in" in (await check(f"{shop.url}/k"))[1]["problem"]
    assert [seen.path for seen in shop.seen] == ["/robots.txt", "/busy"]


async def test_check_with_no_server(tmp_path, shop):
    (config := tmp_path / "lowtide.toml").write_text(settings_for(shop))
    shop.routes["/k"] = PAGE
    ran = await lowtide("check", f"{shop.url}/k", "--config", config)
    assert "Price     30 USD" in ran.out, ran.err
