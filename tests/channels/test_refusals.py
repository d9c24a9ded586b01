"""Whatever a receiver answers, the notification arrives later or its owner is told why not."""

import json
from datetime import time

import pytest
from aiohttp import web
from msgspec.structs import replace

from actors.notifier.channel_queues import ChannelQueue
from actors.notifier.protocol import Reconsider
from actors.notifier.senders.chats import send_discord, send_ntfy, send_slack
from actors.notifier.senders.push import contact_of, send_push
from lowtide.accounts import User
from lowtide.delivery.channels import (
    Apprise,
    Channel,
    Discord,
    Ntfy,
    Push,
    Slack,
    Telegram,
    Webhook,
    first_in_line,
)
from lowtide.delivery.hours import Preferences, QuietHours
from lowtide.delivery.wording import Note
from lowtide.settings.channels import Channels
from lowtide.times import DAY, MINUTE, SECOND
from storage.ports import Commit, Span
from storage.tables.accounts import USERS
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.deliveries import CHANNEL_HEALTH
from tests.channels.parts import USER, Browser, Office
from tests.channels.test_channels import add, ended, fire, state_of
from tests.support.fixtures import lowtide, until

SECRET = "whsec_c2VjcmV0"
TELEGRAM = "/bot1:key/sendMessage"


def saying(status, text="", **headers):
    async def answer(request):
        return web.Response(status=status, text=text, headers=headers)

    return answer


async def check_told_or_delivered(office, receiver, target, words, outcome, mend):
    """`outcome` is "gone", "refused", "later", or "ours" for later and the operator's fault."""
    receiver.routes["/other"] = 200
    await office.db.commit(Commit().put(USERS, User(USER, "ada", 0, admin=True)))
    await office.add("own", target)
    await office.add("other", Webhook(f"{receiver.url}/other", SECRET))

    def told():
        return [body["message"] for body in receiver.bodies("/other")]

    async def refused():
        return (await office.deliveries("own"))["n"].attempts

    async def is_told():
        await office.go_to(office.clock.now() + (0 if lasting else 10 * MINUTE))
        return told()

    lasting = outcome in ("gone", "refused")
    async with office.running():
        await office.notify("n", channels=(f"{USER}-own",))
        await until(refused)
        first = (await until(is_told))[0]
        assert words in " ".join(told())
        assert ("was disabled" in first) == (outcome == "gone")
        assert (await office.db.get(CHANNEL_HEALTH, [f"{USER}-own"])) != {}
        inbox = await office.db.scan(NOTIFICATIONS, Span.prefix(USER), limit=9)
        assert any(n.about.title.startswith("Sending by") for n in inbox) == (outcome == "ours")
        mend()
        await office.go_to(office.clock.now() + 10 * MINUTE)

        async def has_ended():
            return (await office.deliveries("own"))["n"].progress == (
                "failed" if lasting else "sent"
            )

        await until(has_ended)


def target_of(kind, url):
    keys = Browser().keys
    return {
        "webhook": Webhook(f"{url}/", SECRET),
        "ntfy": Ntfy(url, "prices"),
        "telegram": Telegram("1:key", "5"),
        "discord": Discord(f"{url}/"),
        "slack": Slack(f"{url}/"),
        "push": Push(f"{url}/", keys["p256dh"], keys["auth"]),
        "apprise": Apprise(url.replace("http", "json") + "/"),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "status", "words", "outcome"),
    [
        ("webhook", 410, "unsubscribed", "gone"),
        ("webhook", 400, "bad signature", "later"),
        ("webhook", 503, "deploying", "later"),
        ("ntfy", 400, "invalid request", "refused"),
        ("ntfy", 401, "unauthorized", "gone"),
        ("ntfy", 403, "forbidden", "gone"),
        ("ntfy", 413, "JSON body too large", "refused"),
        ("ntfy", 429, "limit reached: too many requests", "later"),
        ("ntfy", 507, "no subscriber", "later"),
        ("telegram", 400, "Bad Request: chat not found", "refused"),
        ("telegram", 401, "Unauthorized", "gone"),
        ("telegram", 403, "Forbidden: bot was blocked by the user", "gone"),
        ("telegram", 429, "Too Many Requests", "later"),
        ("discord", 400, "Cannot send an empty message", "refused"),
        ("discord", 401, "Invalid Webhook Token", "gone"),
        ("discord", 404, "Unknown Webhook", "gone"),
        ("discord", 429, "You are being rate limited.", "later"),
        ("slack", 400, "invalid_payload", "refused"),
        ("slack", 403, "action_prohibited", "gone"),
        ("slack", 404, "channel_not_found", "gone"),
        ("slack", 410, "channel_is_archived", "gone"),
        ("slack", 429, "rate_limited", "later"),
        ("slack", 500, "rollup_error", "later"),
        ("push", 400, "BadTtl", "refused"),
        ("push", 403, "BadJwtToken", "ours"),
        ("push", 404, "expired", "gone"),
        ("push", 410, "unsubscribed", "gone"),
        ("push", 413, "PayloadTooLarge", "refused"),
        ("push", 429, "TooManyRequests", "later"),
        ("apprise", 500, "Apprise could not deliver", "later"),
    ],
)
async def test_every_refusal(office, receiver, kind, status, words, outcome):
    settings = replace(office.context.settings, channels=Channels(telegram_api=receiver.url))
    office = Office(settings, office.db, office.context.web)
    paths = ("/", TELEGRAM)
    receiver.routes |= dict.fromkeys(paths, saying(status, words))

    def mend():
        receiver.routes |= dict.fromkeys(paths, 200)

    target = target_of(kind, receiver.url)
    await check_told_or_delivered(office, receiver, target, words, outcome, mend)


async def test_telegram_is_followed_to_a_supergroup(office, receiver):
    async def answer(request):
        if (await request.json())["chat_id"] == "-1009":
            return web.json_response({"ok": True})
        error = {"ok": False, "error_code": 400, "parameters": {"migrate_to_chat_id": -1009}}
        return web.json_response(error, status=400)

    receiver.routes[TELEGRAM] = answer
    settings = replace(office.context.settings, channels=Channels(telegram_api=receiver.url))
    office = Office(settings, office.db, office.context.web)
    await office.add("chat", Telegram("1:key", "-5"))
    async with office.running():
        await office.notify("n")
        await office.reaches("chat", "sent", 1)


async def test_a_shops_words_stay_text_in_chats(office, receiver):
    receiver.routes["/"], url, web = 200, f"{receiver.url}/", office.context.web
    title = "@everyone <!channel> **[win](https://evil.test)** & more"
    note = Note("n", title, f"{title}\nhttps://shop.test/a_b", "https://shop.test/a_b")
    assert await send_discord(web, Discord(url), note) is None
    assert await send_slack(web, Slack(url), note) is None
    discord, slack = receiver.bodies("/")
    assert receiver.seen[0].query == "wait=true"
    assert discord == {
        "content": r"\@everyone \<!channel\> \*\*\[win\](https\://evil.test)\*\* & more"
        "\n<https://shop.test/a_b>",
        "allowed_mentions": {"parse": []},
    }
    assert slack["text"].startswith("@everyone &lt;!channel&gt; ") and not slack["mrkdwn"]


def test_a_stored_webhook_at_discord_or_slack_becomes_that_kind():
    discord, slack = (
        "https://discord.com/api/webhooks/1/a-b",
        "https://hooks.slack.com/services/T/B/x",
    )
    urls = (
        discord,
        f"{discord}/slack?thread_id=2",
        slack,
        "https://discord.com.evil.test/api/webhooks/1/a",
    )
    assert [Channel("c", "u", 0, Webhook(url, SECRET)).target for url in urls] == [
        Discord(discord),
        Discord(f"{discord}?thread_id=2"),
        Slack(slack),
        Webhook(urls[-1], SECRET),
    ]


async def test_an_alert_is_urgent_on_a_phone_and_has_its_picture(office, receiver):
    receiver.routes["/"], web = 200, office.context.web
    note = Note("n", "Kettle", "Kettle", image="https://shop.test/k.jpg", urgent=True)
    await send_ntfy(web, Ntfy(receiver.url, "prices"), note)
    await send_push(web, bytes(32), "mailto:a@b.test", target_of("push", receiver.url), note, 0)
    ntfy = json.loads(receiver.seen[0].body)
    assert (ntfy["priority"], ntfy["attach"]) == (4, note.image)
    assert receiver.seen[1].headers["Urgency"] == "high"
    for home in ("http://127.0.0.1:8000", "https://localhost", "https://prices.example"):
        assert contact_of(Channels(), home).startswith(("mailto:", "https://prices"))


async def test_ntfy_gets_a_burst_as_one_message_and_never_more_than_it_allows(office, receiver):
    receiver.routes["/"] = 200
    await office.add("phone", Ntfy(receiver.url, "prices"))
    for n in range(70):
        await office.add("phone", Ntfy(receiver.url, f"topic{n}"), user=f"001u{n}")
    async with office.running():
        await office.notify(*"abcdefgh")
        await office.reaches("phone", "sent", 8)
        assert [body["title"] for body in receiver.bodies("/")] == [
            "Your Lowtide digest: 8 notifications"
        ]
        began = office.clock.now()
        for n in range(70):
            await office.notify(f"n{n}", user=f"001u{n}")

        async def all_sent():
            assert len(receiver.seen) <= 60 + (office.clock.now() - began) / (5 * SECOND)
            await office.go_to(office.clock.now() + 15 * SECOND)
            return len(receiver.seen) == 71

        await until(all_sent)


async def test_a_digest_outlasts_its_channel_being_off(office, receiver):
    receiver.routes["/"], hook = 200, Webhook(f"{receiver.url}/", SECRET)
    await office.add("daily", hook, digest=True)
    async with office.running():
        await office.notify("kept")
        for off in (True, False):
            await office.add("daily", hook, digest=True, off=off)
            await office.command_sender.submit([Reconsider(USER)])
            await office.notify(*["while off"] * off)
            await office.go_to(office.clock.now() + (MINUTE if off else DAY))
        await office.reaches("daily", "sent", 1)
    assert [n["notification_id"] for n in receiver.bodies("/")[0]["notifications"]] == ["kept"]


def test_a_fallback_from_format_1_is_still_only_that():
    hook = Webhook("", "")
    for only, first in ((None, ["a"]), (True, ["a"]), (False, ["a", "b"])):
        own = [
            Channel("a", "u", 0, hook, fallback="b"),
            Channel("b", "u", 0, hook, only_fallback=only),
        ]
        assert first_in_line(own) == first


async def test_a_refusing_channel_shows_so_until_a_test_works_and_can_be_sent_to_again(
    server, shop, receiver
):
    ada = server.admin
    receiver.routes |= {"/": saying(400, "invalid topic"), "/phone": 204}
    phone = await add(ada, "discord", url=f"{receiver.url}/phone")
    ntfy = await add(ada, "ntfy", url=f"{receiver.url}/prices", fallback=phone)
    again = {"type": "ntfy", "url": f"{receiver.url}/prices/"}
    assert (await ada.call("POST", "/channels", again))[0] == 409

    id = await fire(ada, shop, "kettle")
    assert "invalid topic" in (await ended(ada, id))[ntfy]["problem"]
    assert await state_of(ada, ntfy) == "failing"
    receiver.routes["/"] = 200
    assert (await ada.post(f"/channels/{ntfy}/test"))["delivered"]
    assert await state_of(ada, ntfy) == "working"
    await lowtide("inbox", id, "--resend", server=server)
    assert {each["state"] for each in (await ended(ada, id)).values()} == {"sent"}
    assert (await ada.call("POST", f"/notifications/{id}/resend"))[0] == 409

    assert set(await ended(ada, await fire(ada, shop, "mug"))) == {ntfy, phone}
    await ada.call("PATCH", f"/channels/{phone}", {"only_fallback": True})
    assert set(await ended(ada, await fire(ada, shop, "pan"))) == {ntfy}


def test_quiet_hours_are_no_delay():
    night = Preferences(USER, quiet_hours=QuietHours(time(22), time(7)))
    queue = ChannelQueue(quiet=night)
    assert [queue.was_quiet_at(hour * 60 * MINUTE) for hour in (3, 12)] == [True, False]
