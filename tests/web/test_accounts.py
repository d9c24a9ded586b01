"""Accounts, and an admin's screens that must tell the truth."""

import json
import re
from dataclasses import replace

from tests.channels.parts import MailServer, link_in, text_of
from tests.support.fixtures import lowtide, track, until


async def test_emailed_links_work_once_and_an_outage_uses_none_up(start):
    async with MailServer() as mail:
        server = await start(top=f"[users]\nsign_up = true\n{mail.settings}")
        stranger, asking = replace(server.admin, key=""), {"email": "ada@example.test"}

        async def token():
            await stranger.post("/sign-up", asking)
            return {"token": re.search(r"#(\S+)", text_of(mail.messages[-1]))[1]}

        async def status_of(token):
            return (await stranger.call("POST", "/sign-up/confirm", token))[0]

        mail.refusals["DATA"] = "451 4.3.0 Try again later"
        for _ in range(5):
            assert (await stranger.call("POST", "/sign-up", asking))[0] == 502
        mail.refusals.clear()
        for _ in range(2):
            link = await token()
            assert [await status_of(link), await status_of(link)] == [200, 403]
        link = await token()
        made = await server.admin.post("/keys", {"user": asking["email"]})
        await replace(server.admin, key=made["key"]).call("DELETE", "/session?everywhere=true")
        assert await status_of(link) == 403


async def test_names_exports_and_unknown_shops(server, shop):
    admin = server.admin
    for name in ("Siobhán O'Neill", "R&D", "प्रिया"):
        assert (await admin.post("/users", {"name": name}))["name"] == name
    for name in ("<b>", "a\u202eb", "a\nb", " a"):
        assert (await admin.call("POST", "/users", {"name": name}))[0] == 422

    line = f"url,note,tags\n{shop.sell('/kettle', '60.00')},for the boat,gifts\n"
    headers = {"Authorization": f"Bearer {admin.key}"}
    async with server.session.post(f"{server.url}/imports", data=line, headers=headers) as answer:
        await answer.read()

    async def exported():
        async with server.session.get(f"{server.url}/me/export", headers=headers) as answer:
            lines = map(json.loads, (await answer.text()).splitlines())
        return [each["data"] for each in lines if each.get("kind") == "tracking"]

    assert [(x["note"], x["tags"]) for x in await until(exported)] == [("for the boat", ["gifts"])]

    assert (await admin.call("GET", "/shops/typo.example"))[0] == 404
    assert "no product" in (await lowtide("shop", "typo.example", "--pause", server=server)).err
    await lowtide("shop", "new.example", "--pause", "--new", server=server)
    assert (await admin.get("/shops/new.example"))["paused"]
    private = {"type": "webhook", "url": "http://10.0.0.1/"}
    assert "allow_private_channels" in (await admin.call("POST", "/channels", private))[1]["detail"]


async def test_the_admins_screens(start, shop, visitor):
    async with MailServer() as mail:
        server = await start(top=mail.settings)
        admin = server.admin
        await admin.post("/channels", {"type": "email", "address": "ada@example.test"})
        await visitor.page.goto(link_in(await mail.number(1)))
        assert await visitor.page.evaluate("document.styleSheets[0].cssRules.length") > 0
    await track(admin, shop.sell("/kettle", "60.00"), 100)
    invited = await admin.post("/users", {"name": "ada"})
    await visitor.sign_in(admin)
    await visitor.open("admin/users")
    await visitor.sees("has not signed in yet")

    shop.sell("/kettle", "55.00", currency="EUR")
    await until(lambda: admin.all("quarantine"))
    await visitor.open("admin/quarantine")
    await visitor.sees("another currency")
    assert await visitor.find("button", "Release").count() == 0

    shop.routes["/kettle"] = 404

    async def is_failing():
        return (await admin.get("/status"))["shops"][0]["failing"]

    await until(is_failing)
    await visitor.open("admin")
    await visitor.page.get_by_text("Failing", exact=True).wait_for()

    link = {"link": invited["sign_in_url"].rpartition("=")[2]}
    await server.session.post(f"{server.url}/session", json=link, headers={"X-Requested-With": "t"})
    assert not any(user.get("invited") for user in await admin.all("users"))
