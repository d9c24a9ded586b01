import json

import pytest
from standardwebhooks import Webhook

from tests.support.fixtures import fetched_again, inbox_of, lowtide, shown, until


@pytest.mark.parametrize("in_process", [True, False], ids=["in-process", "ray"])
async def test_one_notification_a_drop_across_a_restart(start, shop, receiver, in_process):
    server = await start(in_process=in_process, top="[actors]\nshards = 2")
    user = await server.admin.new_user("shopper")
    channel = await user.post("/channels", {"type": "webhook", "url": f"{receiver.url}/hook"})
    url = shop.sell("/kettle", "79.99")
    status, alert = await user.call("POST", "/alerts", {"product_url": url, "target_cents": 6500})
    assert (status, alert["current_cents"], alert["currency"]) == (201, 7999, "USD")

    async def move_to(price):
        shop.sell("/kettle", price)
        await shown(user, alert["product_id"], int(price.replace(".", "")))

    for price in ("64.99", "66.00", "64.99"):
        await move_to(price)
    await server.restart()
    for price in ("70.00", "64.00"):
        await move_to(price)
    await until(lambda: len(receiver.hits("/hook")) >= 2)
    await fetched_again(shop, "/kettle")

    inbox = await inbox_of(user, 2)
    assert [(n["previous_cents"], n["cents"]) for n in inbox] == [(7999, 6499), (7000, 6400)]
    hooks = receiver.hits("/hook")
    assert [hook.headers["webhook-id"] for hook in hooks] == [n["notification_id"] for n in inbox]
    for hook in hooks:
        body = Webhook(channel["secret"]).verify(hook.body, dict(hook.headers))
        assert body["alert_id"] == alert["alert_id"]
    for part in ("Trail Kettle", "example", "$79.99", "$64.99", url, "90-day median", "UTC"):
        assert part in inbox[0]["message"]

    history = await user.get(f"/products/{alert['product_id']}/history?range=1y")
    assert [s["cents"] for s in history["segments"]] == [7999, 6499, 6600, 6499, 7000, 6400]
    assert (history["low_cents"], history["resolution"]) == (6400, "segment")


async def test_the_command_line_does_the_whole_job(server, shop):
    url = shop.sell("/kettle", "79.99", title="Kettle \x1b[31m red")
    tracked = await lowtide("track", f"{url}?utm_source=mail", "--drop", "15%", server=server)
    assert "$79.99" in tracked.out and "$67.99" in tracked.out and "\x1b" not in tracked.out
    shop.sell("/kettle", "67.99")
    await inbox_of(server.admin, 1)

    # With no --data, the only running server is found.
    (alert,) = json.loads((await lowtide("alerts", "--json")).out)["alerts"]
    assert (alert["state"], alert["target_cents"]) == ("fired", 6799)
    assert "All-time low: $67.99" in (await lowtide("history", url, server=server)).out
    assert "$67.99" in (await lowtide("inbox", server=server)).out
    assert "example" in (await lowtide("status", server=server)).out

    made = json.loads((await lowtide("keys", "add", "--user", "b", "--json", server=server)).out)
    remote = {"LOWTIDE_URL": server.url, "LOWTIDE_KEY": made["key"]}
    assert "No alerts" in (await lowtide("alerts", **remote)).out
    await lowtide("keys", "revoke", made["key_id"], "--user", "b", server=server)
    assert "valid key" in (await lowtide("alerts", **remote)).err
