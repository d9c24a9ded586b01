"""Channels as people use them, through a real server."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from py_vapid import Vapid02

from lowtide.settings import parse
from lowtide.signing import from_base64url
from tests.channels.parts import Browser, link_in, text_of
from tests.support.fixtures import inbox_of, lowtide, track, until


async def add(client, kind, **fields):
    return (await client.post("/channels", {"type": kind, **fields}))["channel_id"]


async def state_of(client, id):
    return next(c["state"] for c in await client.all("channels") if c["channel_id"] == id)


async def visit(server, method, url, **options):
    async with server.session.request(method, url, **options) as answer:
        return answer.status, await answer.text()


async def fire(client, shop, name, **details):
    """Makes an alert that fires at once, and returns its notification's id."""
    alert = await track(client, shop.sell(f"/{name}", "60.00", sku=name, **details), 6500)

    async def fired():
        return [n for n in await client.all("notifications") if n["alert_id"] == alert["alert_id"]]

    return (await until(fired))[0]["notification_id"]


async def ended(client, id):
    async def check():
        found = (await client.get(f"/notifications/{id}"))["deliveries"]
        return found and all(d["state"] != "waiting" for d in found) and found

    return {delivery["channel_id"]: delivery for delivery in await until(check)}


async def test_email_from_confirmation_to_unsubscribing(start, shop, mail):
    server = await start(top=mail.settings)
    ada = await server.admin.new_user("ada")
    id = await add(ada, "email", address=" ada@Example.test ")
    confirm = link_in(await mail.number(1))
    assert confirm.startswith(server.url)
    assert "<button" in (await visit(server, "GET", confirm))[1]
    assert (await ada.call("POST", f"/channels/{id}/test"))[0] == 409
    assert "not confirmed" in (await ended(ada, await fire(ada, shop, "early")))[id]["problem"]
    assert (await visit(server, "POST", confirm[:-2]))[0] == 404
    assert (await visit(server, "POST", confirm.replace("confirm", "unsubscribe")))[0] == 404
    assert (await visit(server, "POST", confirm))[0] == 200

    notification = await fire(ada, shop, "kettle", title="Café & 2 < 3 Kettle")
    email = await mail.number(2)
    assert email["To"] == "ada@example.test"
    assert email["Subject"] == "Café & 2 < 3 Kettle is $60.00 at example"
    assert email["Message-ID"] == f"<{notification}@lowtide.test>"
    assert f"{shop.url}/kettle" in text_of(email)
    assert "Café &amp; 2 &lt; 3" in text_of(email, "html")
    assert email["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    leave = link_in(email)
    assert f"\r\nList-Unsubscribe: <{leave}>\r\n".encode() in mail.raw[1]

    await visit(server, "GET", leave)
    assert await ada.post(f"/channels/{id}/test") == {"delivered": True, "problem": None}
    assert (await visit(server, "POST", leave, data={"List-Unsubscribe": "One-Click"}))[0] == 200
    await ada.call("PATCH", f"/channels/{id}", {"enabled": True})
    assert (await ended(ada, await fire(ada, shop, "late")))[id]["state"] == "failed"
    assert len(mail.messages) == 3

    # The limit follows the mailbox, whoever asks and however it is spelt. A new day may begin.
    asked = [
        (await server.admin.call("POST", "/channels", {"type": "email", "address": address}))[0]
        for address in (f"A.da+{n}@example.test" for n in range(7))
    ]
    assert 429 in asked


async def check_fallback(server, shop, mail, receiver):
    ada = await server.admin.new_user("ada")
    email = await add(ada, "email", address="ada@example.test", only_fallback=True)
    await visit(server, "POST", link_in(await mail.number(1)))
    hook = await add(ada, "webhook", url=f"{receiver.url}/hook", fallback=email)
    assert list(await ended(ada, await fire(ada, shop, "one"))) == [hook]

    receiver.routes["/hook"] = 410
    second = await fire(ada, shop, "two")
    found = await ended(ada, second)
    assert (found[hook]["passed_to"], found[email]["state"]) == (email, "sent")
    await mail.number(3)
    third = await fire(ada, shop, "three")
    await mail.number(4)
    assert await state_of(ada, hook) == "disabled"
    assert len(receiver.hits("/hook")) == 2
    (notice,) = [n for n in await inbox_of(ada, 4) if n["type"] == "notice"]
    assert {message["Message-ID"] for message in mail.messages[1:]} == {
        f"<{id}@lowtide.test>" for id in (second, third, notice["notification_id"])
    }

    receiver.routes["/hook"] = 204
    assert (await ada.call("PATCH", f"/channels/{hook}", {"enabled": True}))[1][
        "state"
    ] == "working"
    assert (await ended(ada, await fire(ada, shop, "four")))[hook]["state"] == "sent"
    assert (await ada.post(f"/channels/{email}/test"))["delivered"]
    assert (await ada.call("PATCH", "/preferences", {"digest_hour": 7}))[1]["digest_hour"] == 7


async def test_a_dead_channel_falls_back_and_comes_back(start, shop, mail, receiver):
    await check_fallback(await start(top=mail.settings), shop, mail, receiver)


@pytest.mark.xdist_group("heavy")
async def test_the_same_on_mongodb_and_redis(
    start, shop, mail, receiver, mongo_server, redis_server
):
    await redis_server.wipe()
    stores = f'database = "{mongo_server.url_of("channels")}"\nlog = "{redis_server.url}"\n'
    await check_fallback(await start(top=stores + mail.settings), shop, mail, receiver)


async def test_push_ntfy_and_telegram(start, shop, receiver):
    server = await start(top=f'[channels]\ntelegram_api = "{receiver.url}"')
    ada, browser = await server.admin.new_user("ada"), Browser()
    bot = "/bot12:hidden/sendMessage"
    receiver.routes |= {"/push/hidden": 201, "/ntfy/": 200, bot: 200}
    subscription = {"endpoint": f"{receiver.url}/push/hidden", "keys": browser.keys}
    push = await add(ada, "push", **subscription, expirationTime=None)
    assert await add(ada, "push", **subscription) == push
    await add(ada, "ntfy", url=f"{receiver.url}/ntfy/my-hidden", token="tk_hidden")
    telegram = await add(ada, "telegram", bot_token="12:hidden", chat_id=-42)
    await add(ada, "webhook", url=f"{receiver.url}/hook?key=hidden")
    key = (await ada.get("/push-key"))["public_key"]
    await server.restart()

    id = await fire(ada, shop, "kettle")
    assert [delivery["state"] for delivery in (await ended(ada, id)).values()] == ["sent"] * 4
    (pushed,) = receiver.hits("/push/hidden")
    said = browser.decrypt(pushed.body)
    assert (said["notification_id"], said["url"]) == (id, f"{shop.url}/kettle")
    signed = pushed.headers["Authorization"]
    assert Vapid02.verify(signed.replace(", ", ","))
    assert signed.endswith(f"k={key}")
    assert json.loads(from_base64url(signed.split(".")[1]))["aud"] == receiver.url
    (published,) = receiver.bodies("/ntfy/")
    assert (published["topic"], published["title"]) == ("my-hidden", said["title"])
    assert receiver.hits("/ntfy/")[0].headers["Authorization"] == "Bearer tk_hidden"
    assert receiver.bodies(bot) == [{"chat_id": "-42", "text": said["body"]}]

    receiver.routes[bot] = 403
    trial = await ada.post(f"/channels/{telegram}/test")
    assert not trial["delivered"]
    assert "blocked" in trial["problem"]
    listed = json.dumps([await ada.all("channels"), await ada.get(f"/notifications/{id}")])
    assert not any(secret in listed for secret in ("hidden", "whsec", browser.keys["auth"]))


async def test_apprise_is_for_admins(server, receiver):
    body = {"type": "apprise", "url": f"json://{receiver.host}/hook"}
    ada = await server.admin.new_user("ada")
    assert (await ada.call("POST", "/channels", body))[0] == 403
    assert (await server.admin.call("POST", "/channels", body | {"url": "nope://x"}))[0] == 422
    made = await server.admin.post("/channels", body)
    assert made["address"] == "json://…"
    assert (await server.admin.post(f"/channels/{made['channel_id']}/test"))["delivered"]
    assert receiver.bodies("/hook")[0]["title"] == "A test from Lowtide"


async def test_the_guard_and_bad_input(start, receiver):
    server = await start(f'[channels]\ntelegram_api = "{receiver.url}"')
    admin, ada, keys = server.admin, await server.admin.new_user("ada"), Browser().keys
    for body, cause in (
        ({"type": "ntfy", "url": f"{receiver.url}/topic"}, "public"),
        ({"type": "push", "endpoint": receiver.url, "keys": keys}, "public"),
        ({"type": "ntfy", "url": "https://ntfy.test/"}, "topic"),
        ({"type": "push", "endpoint": "https://p.test", "keys": keys | {"p256dh": "AA"}}, "p256dh"),
        ({"type": "telegram", "bot_token": "1:a/b", "chat_id": 1}, "bot_token"),
        ({"type": "email", "address": "a@b.test, c@d.test"}, "address"),
        ({"type": "email", "address": "a@b.test"}, "channels.smtp"),
        ({"type": "webhook", "url": "https://h.test", "fallback": "none"}, "fallback"),
        ({"type": "pigeon"}, "pigeon"),
    ):
        status, problem = await ada.call("POST", "/channels", body)
        assert (status, cause in problem["detail"]) == (422, True), problem
    one = await add(ada, "telegram", bot_token="1:a", chat_id=1)
    assert "not a public address" in (await ada.post(f"/channels/{one}/test"))["problem"]
    assert not receiver.seen

    two = await add(ada, "telegram", bot_token="1:a", chat_id=2, fallback=one)
    three = await add(ada, "telegram", bot_token="1:a", chat_id=3, fallback=two)
    assert (await ada.call("PATCH", f"/channels/{one}", {"fallback": three}))[0] == 422
    assert (await admin.call("POST", f"/channels/{one}/test"))[0] == 404
    await ada.delete(f"/channels/{two}")
    assert {c["channel_id"]: c["fallback"] for c in await ada.all("channels")}[three] == one
    for body in (
        {"time_zone": "../etc"},
        {"digest_hour": 24},
        {"quiet_hours": {"start": "25:00", "end": "7"}},
        {"quiet_hours": {"start": "07:00", "end": "7"}},
    ):
        assert (await ada.call("PATCH", "/preferences", body))[0] == 422


async def test_quiet_hours_and_the_command_line(server, shop, receiver):
    async def run(*arguments):
        return await lowtide(*arguments, server=server)

    made = await run("channels", "add", "webhook", f"{receiver.url}/hook", "--json")
    channel, now = json.loads(made.out)["channel_id"], datetime.now(UTC)
    hours = {"start": f"{now:%H:%M}", "end": f"{now + timedelta(hours=2):%H:%M}"}
    await server.admin.call("PATCH", "/preferences", {"quiet_hours": hours})
    id = await fire(server.admin, shop, "kettle")
    await server.restart()
    assert "held for quiet hours" in (await run("inbox", id)).out
    assert not receiver.seen
    await server.admin.call("PATCH", "/preferences", {"quiet_hours": None})
    assert (await ended(server.admin, id))[channel]["state"] == "sent"
    assert (await (await server.admin.new_user("eve")).call("GET", f"/notifications/{id}"))[
        0
    ] == 404

    assert "daily digest" in (await run("channels", "set", channel, "--digest")).out
    receiver.routes["/hook"] = 500
    failed = await run("channels", "test", channel)
    assert (failed.status, "HTTP 500" in failed.err) == (1, True)


def test_settings_name_their_mistakes():
    with pytest.raises(ValueError, match="sender"):
        parse('[channels.smtp]\nhost = "mail.test"\nsender = "Lowtide"')
    with pytest.raises(ValueError, match="go together"):
        parse('[channels.smtp]\nhost = "mail.test"\nsender = "a@b.test"\nusername = "a"')
