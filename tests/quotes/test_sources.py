import asyncio
import json
import time

import pytest
from aiohttp import web

from actors.core.context import Clock
from actors.poller.kafka import consuming
from lowtide import settings
from lowtide.settings.quotes import Kafka
from storage.ports import Unavailable
from tests.quotes.support import ago, day, fired, showing, watch
from tests.support.fixtures import inbox_of, settings_for, until

KEY = "a-key-of-my-own"


def feed(shop, text, top=""):
    return settings_for(shop) + f'[quotes]\n{top}\n[quotes.feeds.mine]\ninterval = "100ms"\n{text}'


def keyed(scheme, answer):
    async def handle(request):
        if request.headers.get("Authorization") != f"{scheme} {KEY}":
            return web.json_response({"detail": "Invalid token."}, status=403)
        return web.json_response(answer(request.query))

    return handle


def prices(close):
    return dict.fromkeys(("open", "high", "low", "close"), close)


def mock_tiingo(shop, latest):
    shop.routes["/iex/"] = keyed(
        "Token",
        lambda query: [
            {"ticker": name, "timestamp": ago(seconds=0), "tngoLast": latest[name], "last": None}
            for name in query["tickers"].split(",")
        ],
    )
    # As traded, with a 2-for-1 split on the second day.
    bars = [
        {"date": f"{day(2)}T00:00:00.000Z", **prices(196.0), "splitFactor": 1.0},
        {"date": f"{day(1)}T00:00:00.000Z", **prices(99.0), "splitFactor": 2.0},
    ]
    for name in latest:
        shop.routes[f"/tiingo/daily/{name}/prices"] = keyed("Token", lambda _: bars)


def mock_twelvedata(shop, latest):
    def quote(name):
        close, bare = f"{latest[name]:.5f}", name.partition(":")[0]
        return {"symbol": bare, "close": close, "last_quote_at": int(time.time())}

    shop.routes["/quote"] = keyed(
        "apikey", lambda query: {name: quote(name) for name in query["symbol"].split(",")}
    )
    bars = [{"datetime": day(1), **prices("99.00000")}, {"datetime": day(2), **prices("98.00000")}]
    shop.routes["/time_series"] = keyed("apikey", lambda _: {"values": bars, "status": "ok"})


@pytest.mark.parametrize("mock", [mock_tiingo, mock_twelvedata])
async def test_a_provider_is_polled_and_backfilled(shop, start, mock):
    latest = {"AAPL": 100.0, "MSFT": 101.1}
    mock(shop, latest)
    provider = f'provider = "{mock.__name__[5:]}"\nurl = "http://{shop.host}"\nkey = "{KEY}"\n'
    rest = 'symbols = ["aapl", "MSFT"]\ntime_zone = "UTC"\nhours = "always"'
    server = await start(feed(shop, provider + rest))
    await showing(server, "MSFT", price="101.1", bars=3, currency="USD")
    await showing(server, "AAPL", price="100", bars=3)
    alert = await watch(server.admin, "AAPL", "sma", "above", "100", 3)
    assert (alert["state"], alert["facts"]["current_value"]) == ("armed", "99")

    latest["AAPL"] = 104.0
    (told,) = await inbox_of(server.admin, 1)
    assert told["headline"] == "AAPL SMA(3) is above 100.00 USD"
    stored = b"".join(path.read_bytes() for path in server.data.glob("*.sqlite*"))
    assert KEY.encode() not in stored and KEY not in server.output


@pytest.mark.slow
async def test_bars_that_twelve_data_refuses_for_now_are_asked_for_again(shop, start):
    mock_twelvedata(shop, {"RY:TSX": 150.0, "RY:NYSE": 110.0})
    refusals = [{"code": 429, "message": "You have run out of API credits", "status": "error"}]
    bars = {"values": [{"datetime": day(1), **prices("120")}]}
    shop.routes["/time_series"] = keyed("apikey", lambda _: refusals.pop() if refusals else bars)
    provider = f'provider = "twelvedata"\nurl = "http://{shop.host}"\nkey = "{KEY}"\n'
    rest = 'symbols = ["RY:TSX", "RY:NYSE"]\ntime_zone = "UTC"\nhours = "always"'
    server = await start(feed(shop, provider + rest))

    async def backfilled():
        found = {s["symbol"]: (s["price"], s["bars"]) for s in await server.admin.all("symbols")}
        return found == {"RY:TSX": ("150", 2), "RY:NYSE": ("110", 2)}

    await until(backfilled, 60)
    assert not refusals


async def test_any_json_url_shows_its_delay_and_its_silence_is_reported(shop, start):
    rows = [{"id": "ACME", "last": {"p": 12.5, "t": ago(minutes=15)}}, {"id": "BAD", "last": {}}]
    shop.routes["/q"] = lambda _: asyncio.sleep(0, web.json_response({"data": rows}))
    fields = 'fields = { rows = "data", symbol = "id", price = "last.p", at = "last.t" }'
    server = await start(feed(shop, f'url = "http://{shop.host}/q"\n{fields}', 'silence = "1s"'))
    assert (await showing(server, "ACME", price="12.5"))["delay_s"] >= 900

    notice, *_ = await inbox_of(server.admin, 1)
    assert notice["headline"] == "The feed mine is silent"

    async def shown_as_silent():
        return (await showing(server, "ACME"))["problem"].startswith("no quote has come in for")

    await until(shown_as_silent)
    assert "BAD: it has no `last.t`" in str(await server.admin.get("/status"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('provider = "tiingo"\nsymbols = ["A"]', "`key`"),
        ('url = "https://q.example"\nhours = "9 to 5"', "not hours"),
        ('url = "https://q.example/{symbols}"', "`symbols`"),
        ('url = "https://q.example"\nsymbols = ["A B"]', "not a symbol"),
        ('url = "https://q.example"\nhours = "09:00-17:00 MARS"', "no calendar"),
        ('url = "https://q.example"\nallowance = { day = 2 }', "too small"),
    ],
)
def test_a_mistake_in_a_feed_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        settings.parse(f"[quotes.feeds.mine]\n{text}")


@pytest.fixture
def kafka():
    """librdkafka's own broker, which speaks the real protocol on loopback."""
    client = pytest.importorskip("confluent_kafka")
    producer = client.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = producer.list_topics("quotes", timeout=20).brokers.values()

    def send(value):
        body = value if isinstance(value, bytes) else json.dumps(value)
        producer.produce("quotes", body, partition=0)
        assert producer.flush(20) == 0

    return f"{broker.host}:{broker.port}", send


# The broker waits out a member's session before it rebalances.
OPTIONS = {
    "auto.offset.reset": "earliest",
    "session.timeout.ms": 6000,
    "heartbeat.interval.ms": 200,
}


async def test_kafka_repeats_what_the_log_did_not_take_and_nothing_else(kafka):
    (servers, send), offered = kafka, []
    source = Kafka(servers, "quotes", options=OPTIONS)

    async def take(ticks):
        offered.extend(tick.price // 10**8 for tick in ticks)
        if 2 in offered and failing:
            raise Unavailable
        return True

    failing = True
    send({"symbol": "A", "price": "1", "at": ago(seconds=2)})
    async with consuming(source, Clock(), take):
        await until(lambda: offered == [1], 60)
        send({"symbol": "A", "price": "2", "at": ago(seconds=1)})
        await until(lambda: 2 in offered)
    failing = False
    offered.clear()
    async with consuming(source, Clock(), take):
        assert await until(lambda: offered, 60) == [2]


async def test_quotes_from_kafka_fire_alerts(kafka, start):
    servers, send = kafka
    options = 'options = { "auto.offset.reset" = "earliest" }'
    server = await start(f'[quotes.kafka]\nservers = "{servers}"\ntopic = "quotes"\n{options}')
    await server.admin.post("/symbols", {"symbol": "ACME"})
    alert = await watch(server.admin, "ACME", "price", "above", "105")
    send(b"\xff not JSON")
    send([{"symbol": "ACME", "price": p, "at": time.time() + p / 1000} for p in (100, 106)])
    await showing(server, "ACME", price="106")
    assert await fired(server) == [alert["alert_id"]]
    assert "it is not JSON" in server.output
