"""With a real Chromium."""

import asyncio
import json
import shutil

import psutil
import pytest

from tests.support.fixtures import QUICK, lowtide, settings_for, track, until
from tests.support.site import answer

pytest.importorskip("playwright")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
    pytest.mark.xdist_group("browser"),
]

DRAW = """fetch("/api/kettle").then(answer => answer.json()).then(({price}) => {
  root.innerHTML = `<h1>Trail Kettle</h1><p class=price>$${price}</p><button>Add to cart</button>`
})"""


def shell(extra=""):
    return f'<title>Trail Kettle</title><div id="root"></div>{extra}<script src="/app.js"></script>'


async def slowly(check):
    return await until(check, timeout=90)


async def test_a_shop_that_moves_to_scripts_is_reported_and_recovers(server, shop):
    product = (await track(server.admin, shop.sell("/k", "79.99"), 100))["product_id"]

    async def notes():
        return " ".join((await server.admin.get("/status"))["shops"][0]["notes"])

    async def costs(cents):
        return (await server.admin.get(f"/products/{product}"))["current_cents"] == cents

    shop.routes["/k"] = shell()
    assert "drawn by scripts" in await until(notes)
    assert await costs(7999)

    state = {"props": {"product": {"name": "Trail Kettle", "price": 75.5, "currency": "USD"}}}
    embedded = f'<script id="__NEXT_DATA__" type="application/json">{json.dumps(state)}</script>'
    shop.routes["/k"] = shell(embedded)
    await slowly(lambda: costs(7550))
    await lowtide("shop", "example", "--render", server=server)
    assert not shop.hits("/app.js")

    shop.routes["/app.js"] = answer(200, DRAW, Cache_Control="max-age=600")
    shop.routes["/api/kettle"] = '{"price": "72.00"}'
    shop.routes["/k"] = answer(200, shell(), ETag='"the shell never changes"')
    await slowly(lambda: costs(7200))
    shop.routes["/api/kettle"] = '{"price": "70.00"}'
    await slowly(lambda: costs(7000))
    assert len(shop.hits("/app.js")) <= 2  # once for each fetcher
    assert "drawn by scripts" not in await notes()


async def check(tmp_path, shop, top=""):
    rules = f'{QUICK}\nrender = true\ncookies = {{country = "DE"}}'
    settings = settings_for(shop, rules=rules, top=top).replace("127.0.0.0/8", "127.0.0.1/32")
    (config := tmp_path / "lowtide.toml").write_text(settings)
    return await lowtide("check", f"{shop.url}/k", "--config", config, "--json")


async def test_the_browser_reaches_nothing_by_itself(tmp_path, shop):
    """The guard allows only the shop's address; the listeners stand on another loopback one."""
    contacts = []

    class Datagrams(asyncio.DatagramProtocol):
        def datagram_received(self, data, address):
            contacts.append(data)

    loop = asyncio.get_running_loop()
    udp, _ = await loop.create_datagram_endpoint(Datagrams, local_addr=("127.0.0.2", 0))
    tcp = await asyncio.start_server(
        lambda _, writer: contacts.append(writer.close()), "127.0.0.2", 0
    )
    barred = f"127.0.0.2:{tcp.sockets[0].getsockname()[1]}"
    stun = f"stun:127.0.0.2:{udp.get_extra_info('sockname')[1]}"
    shop.routes["/robots.txt"] = "User-agent: *\nDisallow: /private"
    shop.routes["/app.js"], shop.routes["/api/kettle"] = DRAW, '{"price": "72.00"}'
    shop.routes["/k"] = shell(f"""
        <link rel=preconnect href="http://{barred}"><link rel=prefetch href="http://{barred}/p">
        <link rel=stylesheet href=/a.css><img src=/a.png><iframe src="http://{barred}/f"></iframe>
        <script>fetch("/private/a"); fetch("http://{barred}/a")</script>
        <script>fetch("/order", {{method: "POST"}}); navigator.sendBeacon("/beacon")</script>
        <script>new WebSocket("ws://{barred}"); new WebSocket("ws://{shop.host}/socket")</script>
        <script>new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://{barred}")'])))</script>
        <script>navigator.serviceWorker.register("/worker.js")</script>
        <script>
          const call = new RTCPeerConnection({{iceServers: [{{urls: "{stun}"}}]}})
          call.createDataChannel("a"); call.setLocalDescription()
        </script>""")
    try:
        ran = await check(tmp_path, shop)
    finally:
        tcp.close()
        udp.close()
    assert json.loads(ran.out)["price"] == "72.00", ran.err
    assert not contacts
    assert [seen.path for seen in shop.seen] == ["/robots.txt", "/k", "/app.js", "/api/kettle"]
    for seen in shop.seen:
        assert seen.headers["User-Agent"].startswith("Lowtide")
        assert seen.headers["Cookie"] == "country=DE"


async def test_a_failure_names_its_cause(tmp_path, shop):
    shop.routes |= {"/k": shell(), "/app.js": DRAW, "/api/kettle": 500}
    ran = await check(tmp_path, shop)
    assert "/api/kettle was not loaded: the shop answered HTTP 500" in ran.err
    ran = await check(tmp_path, shop, top='chromium = "/nowhere/chromium"')
    assert "/nowhere/chromium was not found" in ran.err


async def test_a_page_that_never_yields_meets_the_deadline(shop, monkeypatch):
    from actors.fetcher.once import read_once
    from lowtide.errors import UserError
    from lowtide.settings import parse

    monkeypatch.setattr("actors.fetcher.rendering.renderer.RENDER_DEADLINE_S", 6)
    shop.routes |= {"/k": shell(), "/app.js": "for (;;);"}
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(UserError, match="took over 6 seconds"):
        await read_once(f"{shop.url}/k", parse(settings_for(shop, rules="render = true")))
    await until(lambda: set(psutil.Process().children(recursive=True)) <= before)


async def test_no_browser_outlives_a_killed_server(start, shop):
    server = await start(rules=f"{QUICK}\nrender = true")
    shop.routes |= {"/k": shell(), "/app.js": "for (;;);"}
    await server.admin.post("/products", {"urls": [f"{shop.url}/k"]})
    await slowly(lambda: shop.hits("/app.js"))
    assert any("chrom" in process.name() for process in server.processes.living())
    await server.kill()
    await until(lambda: not server.processes.living(), timeout=45)
