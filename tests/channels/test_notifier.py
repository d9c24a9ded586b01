"""The notifier by itself, with a real database, mail server and receivers."""

import asyncio
import json
from datetime import datetime, time

import pytest
from aiohttp import web

from actors.notifier.protocol import Reconsider
from actors.notifier.senders.mail import send_plain_email
from actors.notifier.senders.push import send_push
from lowtide.delivery.channels import Email, Ntfy, Push, Webhook
from lowtide.delivery.hours import Preferences, QuietHours
from lowtide.delivery.wording import Note
from lowtide.times import DAY, HOUR, MINUTE, from_datetime
from storage.ports import Commit, Span, Unavailable
from storage.tables.accounts import PREFERENCES
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.deliveries import DELIVERIES
from tests.channels.parts import USER, Browser, text_of
from tests.support.fixtures import until

ADA = Email("ada@example.test", confirmed=True)
EVE_OF_AUTUMN = from_datetime(datetime.fromisoformat("2027-11-06T12:00-04:00"))


def hook(receiver, path="/hook"):
    return Webhook(receiver.url + path, "whsec_c2VjcmV0")


def ids(receiver, path="/hook"):
    return [seen.headers["webhook-id"] for seen in receiver.hits(path)]


async def prefer(office, **chosen):
    await office.db.commit(Commit().put(PREFERENCES, Preferences(USER, **chosen)))
    await office.command_sender.submit([Reconsider(USER)])


async def test_a_digest_comes_once_across_restarts_and_clock_changes(office, mail):
    await office.add("mail", ADA, digest=True)
    office.clock.set(EVE_OF_AUTUMN)
    async with office.running():
        await prefer(office, time_zone="America/New_York", digest_hour=1)
        await office.notify("a", "b")
    one_o_clock = EVE_OF_AUTUMN + 13 * HOUR
    async with office.running():
        await office.go_to(one_o_clock - 5 * MINUTE)
        assert not mail.messages
        await office.go_to(one_o_clock)
        first = await mail.number(1)
        await office.notify("c")
        await office.go_to(one_o_clock + HOUR + MINUTE)  # one o'clock again
    async with office.running():
        await office.go_to(one_o_clock - HOUR)
        await office.go_to(one_o_clock + 2 * HOUR)
        assert len(mail.messages) == 1
        await prefer(office, time_zone="Europe/Lisbon", digest_hour=9)
        await office.go_to(one_o_clock + 4 * HOUR)
        second = await mail.number(2)
        await office.reaches("mail", "sent", 3)

        await office.go_to(one_o_clock + 400 * DAY)
        await office.notify("d")
        await office.go_to(one_o_clock + 5 * HOUR)
        third = await mail.number(3)
    assert first["Subject"] == "Your Lowtide digest: 2 notifications"
    said = [[n for n in "abcd" if f"Text {n}" in text_of(m)] for m in (first, second, third)]
    assert said == [["a", "b"], ["c"], ["d"]]
    assert "Title b" in text_of(first, "html")
    assert len(mail.messages) == 3


async def test_a_long_digest_is_split_and_a_retried_one_keeps_its_id(office, receiver):
    receiver.routes |= {"/hook": 503, "/": 200}
    await office.add("hook", hook(receiver), digest=True)
    await office.add("ntfy", Ntfy(receiver.url, "topic"), digest=True)
    names = [f"n{n}" for n in range(30)]
    async with office.running():
        await office.notify(*names)
        await office.go_to(office.clock.now() + DAY)
        await until(lambda: ids(receiver))
        receiver.routes["/hook"] = 204
        await office.reaches("hook", "sent", 30)
        await office.reaches("ntfy", "sent", 30)
    assert len(ids(receiver)) > 1
    assert len(set(ids(receiver))) == 1
    inside = receiver.bodies("/hook")[-1]["notifications"]
    assert sorted(each["notification_id"] for each in inside) == sorted(names)
    lines = [line for body in receiver.bodies("/") for line in body["message"].splitlines()]
    assert sorted(lines) == sorted(f"• Title {name}" for name in names)


async def test_quiet_hours_hold_all_but_exempt_channels(office, receiver):
    receiver.routes["/always"] = 204
    await office.add("hook", hook(receiver))
    await office.add("always", hook(receiver, "/always"), ignore_quiet_hours=True)
    office.clock.set(EVE_OF_AUTUMN + 11 * HOUR)
    async with office.running():
        night = QuietHours(time(22), time(7))
        await prefer(office, time_zone="America/New_York", quiet_hours=night)
        await office.notify("a", "b")
        await office.reaches("always", "sent", 2)
    async with office.running():
        await office.go_to(EVE_OF_AUTUMN + 19 * HOUR + 30 * MINUTE)  # 06:30, as the night was long
        assert not ids(receiver)
        await office.go_to(EVE_OF_AUTUMN + 20 * HOUR)
        await office.reaches("hook", "sent", 2)
    assert ids(receiver) == ["a", "b"]


async def test_a_long_failure_passes_the_backlog_to_the_next_usable_channel(office, receiver):
    receiver.routes["/down"] = 503
    await office.add("down", hook(receiver, "/down"), fallback="mail")
    await office.add("mail", Email("new@example.test"), fallback="hook")
    await office.add("hook", hook(receiver))
    names = [f"n{n}" for n in range(300)]
    async with office.running():
        await office.notify(*names)
        await until(lambda: len(ids(receiver, "/down")) >= 5)
        assert not ids(receiver)
        await office.go_to(office.clock.now() + 6 * MINUTE)
        await office.reaches("hook", "sent", 301)
    (notice,) = (body for body in receiver.bodies("/hook") if "failing" in body["headline"])
    assert sorted(ids(receiver)) == sorted([*names, notice["notification_id"]])
    ended = (await office.deliveries("down")).values()
    assert {(each.progress, each.passed_to) for each in ended} == {("failed", f"{USER}-hook")}


async def test_with_no_fallback_it_keeps_trying_even_if_the_clock_steps_back(office, receiver):
    receiver.routes["/hook"] = 503
    await office.add("hook", hook(receiver))
    async with office.running():
        await office.notify("a")
        await until(lambda: ids(receiver))
        await office.go_to(office.clock.now() + 30 * DAY)
        await until(lambda: len(ids(receiver)) > 1)
        receiver.routes["/hook"] = 204
        await office.go_to(office.clock.now() - 60 * DAY)
        await office.reaches("hook", "sent", 1)


@pytest.mark.parametrize(
    ("status", "header", "wait"),
    [(429, "300", 5 * MINUTE), (503, "Sun, 07 Nov 2027 16:00:00 GMT", 10 * MINUTE)],
)
async def test_a_receiver_that_asks_for_a_wait_gets_nothing_meanwhile(
    office, receiver, status, header, wait
):
    async def busy(request):
        receiver.routes["/hook"] = 204
        return web.Response(status=status, headers={"Retry-After": header})

    receiver.routes["/hook"] = busy
    await office.add("hook", hook(receiver))
    office.clock.set(EVE_OF_AUTUMN)
    async with office.running():
        await office.notify("a", "b")
        await until(lambda: ids(receiver))
        await office.go_to(EVE_OF_AUTUMN + MINUTE)
        await office.notify("c")
        await office.go_to(EVE_OF_AUTUMN + wait - MINUTE)
        assert ids(receiver) == ["a"]
        assert (await office.deliveries("hook"))["a"].at >= EVE_OF_AUTUMN + wait
        await office.go_to(EVE_OF_AUTUMN + wait + MINUTE)
        await office.reaches("hook", "sent", 3)


async def test_an_alert_whose_channels_were_all_deleted_goes_to_the_others(office, receiver):
    receiver.routes["/other"] = 204
    await office.add("hook", hook(receiver))
    await office.add("other", hook(receiver, "/other"))
    async with office.running():
        await office.notify("a", channels=(f"{USER}-deleted", f"{USER}-hook"))
        await office.notify("b", channels=(f"{USER}-deleted",))
        await office.reaches("hook", "sent", 2)
        await office.reaches("other", "sent", 1)
    assert ids(receiver, "/other") == ["b"]


async def test_a_missing_mailbox_is_disabled_but_a_refusal_to_relay_is_not(office, mail):
    mail.refusals = {ADA.address: "550 5.1.1 No such user", "b@b.test": "554 5.7.1 Relay denied"}
    await office.add("ada", ADA)
    await office.add("b", Email("b@b.test", confirmed=True))
    async with office.running():
        await office.notify("a", "b")
        await office.reaches("ada", "failed", 2)
    told = await office.db.scan(NOTIFICATIONS, Span.prefix(USER), limit=10)
    assert [n.about.title for n in told] == ["Your email channel (ada@example.test) was disabled"]


async def test_one_channels_exception_harms_no_other(office, receiver):
    await office.add("broken", Push(receiver.url, "not a key", "nor this"))
    await office.add("hook", hook(receiver))
    async with office.running():
        await office.notify("a")
        await office.reaches("hook", "sent", 1)

        async def problem():
            return (await office.deliveries("broken"))["a"].problem

        assert "unexpected" in await until(problem)


async def test_a_clean_stop_and_failed_commits_repeat_nothing(office, mail, receiver):
    async def slowly(request):
        await asyncio.sleep(0.02)
        return web.Response(status=204)

    commit, count = office.db.commit, 0

    async def flaky(writes):
        nonlocal count
        count += DELIVERIES in writes.writes
        if count != 3 or DELIVERIES not in writes.writes:
            await commit(writes)
        if count in (3, 5) and DELIVERIES in writes.writes:
            raise Unavailable("lost before the commit, and then after it")

    office.db.commit, receiver.routes["/hook"] = flaky, slowly
    await office.add("hook", hook(receiver))
    await office.add("mail", ADA)
    names = [f"n{n}" for n in range(60)]
    async with office.running():
        await office.notify(*names)
        await mail.number(10)
    async with office.running():
        await office.reaches("hook", "sent", 60)
        await office.reaches("mail", "sent", 60)
    assert count > 5
    assert sorted(ids(receiver)) == sorted(names)
    assert sorted(m["Message-ID"] for m in mail.messages) == sorted(
        f"<{name}@lowtide.test>" for name in names
    )


async def test_a_fresh_notification_overtakes_a_flood(office, receiver):
    await office.add("hook", hook(receiver))
    async with office.running():
        await office.notify(*(f"n{n}" for n in range(1500)), bulk=True)
        await office.notify("fresh")
        await office.reaches("hook", "sent", 1501)
    assert len(ids(receiver)) == 1501
    assert ids(receiver).index("fresh") < 1400


async def test_a_shops_words_stay_text_in_a_subject(office, mail):
    subject = "Kettle\r\nBcc: x@y.test =?utf-8?q?=0D=0AX-Extra:_1?= ½ " + "é" * 400
    smtp = office.context.settings.channels.smtp
    assert await send_plain_email(smtp, ADA.address, subject, "Ça va\n.\nQUIT", 0) is None
    message = mail.messages[0]
    assert not {"Bcc", "X-Extra"} & set(message)
    assert message["Subject"].startswith("Kettle Bcc: x@y.test")
    assert text_of(message).splitlines() == ["Ça va", ".", "QUIT"]


async def test_any_text_fits_a_push(office, receiver):
    browser = Browser()
    target = Push(f"{receiver.url}/hook", **browser.keys)
    note = Note("a", "é" * 900, '"\x01é' * 3000, "https://shop.test/" + "p" * 1900)
    assert (
        await send_push(office.context.web, bytes(32), "mailto:a@b.test", target, note, 0) is None
    )
    body = receiver.hits("/hook")[0].body
    assert len(body) <= 4096
    assert browser.decrypt(body)["url"] == note.url
    assert json.dumps(browser.decrypt(body)["body"]).startswith('"\\"\\u0001')
