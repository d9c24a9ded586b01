from dataclasses import replace

import pytest

from tests.support.fixtures import inbox_of, lowtide, track


async def test_bad_input_gets_a_4xx_that_names_the_field(server, shop):
    url = shop.sell("/k", "79.99")
    for body, field in [
        ({}, "product_url"),
        ({"product_url": url}, "target_cents"),
        ({"product_url": url, "target_cents": 1, "drop_percent": 5}, "drop_percent"),
        *(
            ({"product_url": url, "target_cents": t}, "target_cents")
            for t in (0, -1, 1.5, "65", 2**64, True)
        ),
        *(({"product_url": url, "drop_percent": p}, "drop_percent") for p in (0, 100, "x")),
        ({"product_url": url, "target": "0.00"}, "target"),
        ({"product_url": url, "target_cent": 5}, "target_cent"),
        ({"product_url": url, "target_cents": 5, "channels": ["none"]}, "channels"),
        *(
            ({"product_url": link, "target_cents": 5}, "product_url")
            for link in (
                "",
                "kettle",
                "file:///etc/hosts",
                "http://",
                "http://a:b@c/",
                "http://[/",
                f"{url}\0",
                url + "x" * 3000,
                7,
            )
        ),
    ]:
        status, problem = await server.admin.call("POST", "/alerts", body)
        assert (status, problem["status"]) == (422, 422), body
        assert field in problem["detail"]

    headers = {"Authorization": f"Bearer {server.admin_key}"}
    for data, expected in (
        (b"{", 400),
        (b'{"product_url": "\xff"}', 400),
        (b"[" * 10**5, 422),
        (b" " * 10**7, 413),
    ):
        async with server.session.post(
            f"{server.url}/alerts", data=data, headers=headers
        ) as answer:
            assert (answer.status, answer.content_type) == (expected, "application/problem+json")
    status, problem = await server.admin.call("POST", "/products", {"urls": [url, "nonsense"]})
    assert (status, "urls[1]" in problem["detail"]) == (422, True)
    for path in ("/alerts?limit=0", "/alerts?cursor=%00", "/products/x/history?range=soon"):
        assert (await server.admin.call("GET", path))[0] == 422
    assert (await server.admin.call("GET", "/alerts/%00"))[0] == 404


async def test_private_addresses_are_refused_by_default(start, shop):
    server = await start("")
    port = shop.host.partition(":")[2]
    for host in ("127.0.0.1", "localhost", "127.1", "2130706433", "[::1]", "[::ffff:127.0.0.1]"):
        url = f"http://{host}:{port}/k"
        alert = await server.admin.call("POST", "/alerts", {"product_url": url, "target_cents": 1})
        hook = await server.admin.call("POST", "/channels", {"type": "webhook", "url": url})
        assert (host, alert[0], hook[0]) == (host, 422, 422)
    assert shop.seen == []


async def test_a_key_sees_only_its_own_and_is_stored_hashed(server, shop):
    one, two = await server.admin.new_user("one"), await server.admin.new_user("two")
    channel = await one.post("/channels", {"type": "webhook", "url": shop.url})
    alert = await track(one, shop.sell("/k", "60.00"), 6500)
    await inbox_of(one, 1)

    for name in ("alerts", "notifications", "channels"):
        assert (await two.get(f"/{name}"))[name] == []
    for method, path, expected in (
        ("DELETE", f"/alerts/{alert['alert_id']}", 404),
        ("POST", f"/alerts/{alert['alert_id']}/rearm", 404),
        ("DELETE", f"/channels/{channel['channel_id']}", 404),
        ("DELETE", f"/products/{alert['product_id']}", 404),
        ("GET", "/keys?user=one", 403),
        ("GET", "/status", 403),
    ):
        assert (await two.call(method, path))[0] == expected
    assert (await replace(two, key="guess").call("GET", "/alerts"))[0] == 401

    stored = b"".join(file.read_bytes() for file in server.data.iterdir() if file.is_file())
    assert one.key.encode() not in stored and server.admin_key.encode() not in stored
    assert all(file.stat().st_mode & 0o077 == 0 for file in server.data.glob("*.sqlite"))


async def test_quotas_and_rate_limits_bind_users_but_not_admins(start, shop):
    server = await start(top="[quotas]\nalerts = 2\nproducts = 3\nrequests_per_minute = 15")
    user, url = await server.admin.new_user("one"), shop.sell("/k", "79.99")
    wishes = [{"product_url": url, "target_cents": cents} for cents in range(1, 32)]
    assert [(await user.call("POST", "/alerts", each))[0] for each in wishes[:3]] == [201, 201, 403]
    many = {"urls": [f"{url}{n}" for n in range(4)]}
    assert (await user.call("POST", "/products", many))[0] == 403
    assert 429 in [(await user.call("GET", "/alerts"))[0] for _ in range(31)]
    assert {(await server.admin.call("POST", "/alerts", each))[0] for each in wishes} == {201}

    first = await server.admin.get("/alerts?limit=30")
    rest = await server.admin.get(f"/alerts?limit=30&cursor={first['next']}")
    assert len({alert["alert_id"] for alert in first["alerts"] + rest["alerts"]}) == 31
    assert rest["next"] is None


async def test_tracking_twice_adds_nothing_and_can_be_ended_and_resumed(server, shop):
    body = {"urls": [shop.sell("/k", "5.00"), f"{shop.url}/k?utm_medium=x"]}
    for _ in range(2):
        added = await server.admin.post("/products", body)
        await server.admin.post("/products", body)
        await track(server.admin, body["urls"][0], 1)
        (listed,) = await server.admin.all("products")
        assert {each["product_id"] for each in added["products"]} == {listed["product_id"]}
        await server.admin.delete(f"/products/{listed['product_id']}")
        assert await server.admin.all("products") == await server.admin.all("alerts") == []


async def test_a_mistake_is_one_line_and_no_traceback(server, shop, tmp_path):
    (tmp_path / "typo.toml").write_text("[shops.a]\nrequest_per_second = 1")
    (tmp_path / "soon.toml").write_text('[shops.a]\nmin_interval = "soon"')
    for arguments, reason in (
        (["serve", "--in-process", "--port", "0"], "another `lowtide serve`"),
        (["serve", "--data", tmp_path, "--port", server.port], "cannot listen"),
        (["serve", "--config", tmp_path / "typo.toml"], "request_per_second"),
        (["serve", "--config", tmp_path / "soon.toml"], "min_interval"),
        (["track", shop.url, "--below", "1,299"], "ambiguous"),
        (["track", shop.url, "--drop", "150%"], "--drop"),
        (["track", shop.url, "--below", "5", "--expires", "0001-01-01"], "--expires"),
        (["history", "nothing"], "no product"),
        (["alerts", "--data", tmp_path], "no server is running"),
        (["trak"], "trak"),
    ):
        ran = await lowtide(*arguments, server=server)
        assert ran.status != 0 and reason in ran.err and len(ran.err.splitlines()) == 1, ran


@pytest.mark.parametrize("option", ["--user", "--data"])
async def test_an_option_before_a_subcommand_is_not_ignored(option):
    ran = await lowtide("keys", option, "other", "add")
    assert f"{option} must come after `add`" in ran.err and not ran.out
