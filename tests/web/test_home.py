"""Read-only keys, the Atom feed and message templates."""

import re
from dataclasses import replace
from xml.etree.ElementTree import fromstring

import pytest

from tests.channels.test_channels import add, fire
from tests.support.fixtures import lowtide, until

ATOM = "{http://www.w3.org/2005/Atom}"


async def test_each_key_does_only_what_it_is_for(server, shop, receiver):
    admin, title = server.admin, "<b>Kettle</b> {url} & co"
    hook = await add(admin, "webhook", url=f"{receiver.url}/hook")
    status, problem = await admin.call("PATCH", f"/channels/{hook}", {"template": "{prize}"})
    assert (status, "{prize}" in problem["detail"]) == (422, True)
    await lowtide(
        "channels", "set", hook, "--template", "{price}: {title}\nof {target}", server=server
    )
    await fire(admin, shop, "kettle", title=title)
    (sent,) = await until(lambda: receiver.bodies("/hook"))
    assert (sent["headline"], sent["message"][-9:]) == (f"$60.00: {sent['title']}", "of $65.00")

    made = await lowtide("keys", "add", "--read-only", server=server)
    reader = replace(admin, key=made.out.split()[-1])
    assert (await reader.get(f"/products/{sent['product_id']}"))["current_cents"] == 6000
    for method, path in (("POST", "/keys"), ("POST", "/sign-in-links"), ("DELETE", "/me")):
        assert (await reader.call(method, path, {}))[0] == 403
    own_page = {"X-Requested-With": "test"}
    trade = server.session.post(f"{server.url}/session", json={"key": reader.key}, headers=own_page)
    assert (await trade).status == 403

    async def read(url):
        async with server.session.get(url) as answer:
            return answer.status, await answer.read()

    feed = await admin.post("/keys", {"scope": "feed"})
    (entry,) = fromstring((await read(feed["feed_url"]))[1]).findall(f"{ATOM}entry")
    assert entry.findtext(f"{ATOM}title").startswith(sent["title"])
    assert (await replace(admin, key=feed["key"]).call("GET", "/alerts"))[0] == 403
    other = await (await admin.new_user("ada")).post("/keys", {"scope": "feed"})
    assert b"<entry" not in (await read(other["feed_url"]))[1]
    await admin.delete(f"/keys/{feed['key_id']}")
    for url in (feed["feed_url"], f"{server.url}/feed.atom?key={admin.key}"):
        assert (await read(url))[0] == 404


@pytest.mark.parametrize("width", [360, 1280])
async def test_a_feed_and_own_words_in_the_app(server, receiver, visitor, width):
    await add(server.admin, "slack", url=f"{receiver.url}/hook", label="Team")
    await visitor.page.set_viewport_size({"width": width, "height": 740})
    await visitor.sign_in(server.admin)
    await visitor.open("settings")
    await visitor.press("Edit Team")
    await visitor.type("Your own words (optional)", "{title} is {price}")
    await visitor.page.get_by_role("dialog").get_by_role("button", name="Save").click()

    async def saved():
        return (await server.admin.all("channels"))[0]["template"] == "{title} is {price}"

    await until(saved)
    await visitor.open("settings/keys")
    await visitor.page.get_by_label(re.compile("A new key may")).select_option("feed")
    await visitor.press("Make a key")
    await visitor.sees("Your private feed")
    await visitor.audit()
