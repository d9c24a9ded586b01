import asyncio
import json
import re
import signal
import sys
from dataclasses import replace
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from sim.harness.servers import free_port
from tests.support.fixtures import inbox_of, lowtide, track


async def test_a_user_takes_their_data_and_then_erases_it(server, shop, receiver):
    invited = await server.admin.post("/users", {"name": "one"})
    assert (await server.admin.call("POST", "/users", {"name": "ONE"}))[0] == 409
    user, other = await server.admin.new_user("one"), await server.admin.new_user("two")
    channel = await user.post("/channels", {"type": "webhook", "url": f"{receiver.url}/hook"})
    await track(user, shop.sell("/k", "60.00"), 6500, note="mine")
    await track(other, shop.sell("/k", "60.00"), 6500, note="theirs")
    await inbox_of(user, 1)

    exported = (await lowtide("export", server=server, LOWTIDE_KEY=user.key)).out
    kinds = {json.loads(line).get("kind") for line in exported.splitlines()}
    assert kinds >= {"user", "alert", "product", "segments", "channel", "notification"}
    assert "mine" in exported and "theirs" not in exported and channel["secret"] not in exported

    assert (await other.call("DELETE", f"/users/{invited['user_id']}"))[0] == 403
    await user.delete("/me")
    assert (await user.call("GET", "/alerts"))[0] == 401
    assert [each["name"] for each in await server.admin.all("users")] == ["two", "admin"]
    again = await server.admin.new_user("one")
    assert await again.all("alerts") == await again.all("notifications") == []
    assert len(await other.all("alerts")) == 1
    assert (await server.admin.call("DELETE", "/me"))[0] == 409


async def test_sign_up_needs_a_confirmed_address(start):
    mails = []

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    smtp = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    smtp.start()
    try:
        server = await start(
            f'[users]\nsign_up = true\n[channels.smtp]\nhost = "127.0.0.1"\nport = {smtp.port}\n'
            'security = "none"\nsender = "lowtide@example.org"'
        )
        stranger = replace(server.admin, key="")
        await stranger.post("/sign-up", {"email": "New@Example.org"})
    finally:
        smtp.stop()
    assert len(await server.admin.all("users")) == 1
    token = re.search(r"#(\S+)", mails[0].get_body(("plain",)).get_content())[1]
    assert (await stranger.call("POST", "/sign-up/confirm", {"token": token[:-2]}))[0] == 403
    assert "/app" in (await stranger.post("/sign-up/confirm", {"token": token}))["url"]
    assert (await server.admin.all("users"))[0]["name"] == "new@example.org"


async def test_sign_up_is_closed_by_default(server):
    assert (await server.admin.call("POST", "/sign-up", {"email": "a@example.org"}))[0] == 403


async def test_the_demo_has_a_dozen_products_with_history_and_a_drop_arrives():
    arguments = ("-m", "gateway", "demo", "--no-browser", "--drop-after", "0")
    demo = await asyncio.create_subprocess_exec(sys.executable, *arguments, stdout=-1)
    try:
        said = (await asyncio.wait_for(demo.stdout.readuntil(b"Seen "), 90)).decode()
        data = re.search(r"LOWTIDE_DATA=(\S+)", said)[1]
        alerts = json.loads((await lowtide("alerts", "--json", LOWTIDE_DATA=data)).out)["alerts"]
        ran = await lowtide("history", alerts[0]["product_id"], "--json", LOWTIDE_DATA=data)
    finally:
        demo.send_signal(signal.SIGINT)
        assert await demo.wait() == 0
    assert len(alerts) == 12 and len(json.loads(ran.out)["segments"]) > 8
    assert "$61.99" in said and "below the 90-day median" in said
