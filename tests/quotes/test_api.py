from tests.quotes.support import ago, backfill, day, fired, showing, tick, watch
from tests.support.fixtures import inbox_of, lowtide


async def test_a_rule_fires_on_the_edge_and_a_batch_hides_no_crossing(server):
    await tick(server, "aapl", "100", at=ago(seconds=9))
    await showing(server, "AAPL", price="100", hours="always", time_zone="UTC")
    above = await watch(server.admin, "AAPL", "price", "above", "105", cooldown="0s")
    equal = await watch(server.admin, "AAPL", "price", "equal", "102.5")
    assert (above["state"], above["facts"]["condition"]) == ("armed", "above 105.00")

    # 104.5 is within the buffer, and 103 is past it.
    await tick(server, "AAPL", "106", "104.5", "106", "103", "107", "100", at=ago(seconds=8))
    await tick(server, "AAPL", "110", at=ago(seconds=30))

    assert await fired(server) == sorted([above["alert_id"]] * 2 + [equal["alert_id"]])
    await showing(server, "AAPL", price="100", open="100")
    told = next(n for n in await inbox_of(server.admin, 3) if n["alert_id"] == equal["alert_id"])
    assert told["headline"] == "AAPL has reached 102.50"
    assert told["facts"]["current_value"] == "106"


async def test_an_indicator_sees_the_ticks_that_follow_its_alert_at_once(server):
    await backfill(server, "ACME", ["10", "11", "12"])
    equal = await watch(server.admin, "ACME", "sma", "equal", "11.5", 3)
    already = await watch(server.admin, "ACME", "price", "above", "5")
    short = await watch(server.admin, "ACME", "rsi", "above", "1", 14)
    await backfill(server, "ACME", ["10", "11", "12"])
    assert await fired(server) == []
    assert short["problem"] == "it needs 15 daily bars, and ACME has 3"

    versus = await watch(server.admin, "ACME", "price_vs_ema", "above", "3", 2)
    await tick(server, "ACME", "13", "11", at=ago(seconds=1))

    assert await fired(server) == sorted(a["alert_id"] for a in (equal, already, versus))
    symbol = await showing(server, "ACME", bars=4, previous_close="12")
    assert symbol["series"]["sma:3"] == "11.33333333"
    assert (await watch(server.admin, "ACME", "change", "below", "-8"))["state"] == "fired"

    await server.admin.delete(f"/alerts/{versus['alert_id']}")
    await showing(server, "ACME", series={"sma:3": "11.33333333", "change": "-8.33333334"})
    history = await server.admin.get("/symbols/ACME/history?range=1m")
    assert [row["price"] for row in history["segments"]] == ["10", "11", "12", "11"]


async def test_a_lone_tick_at_half_the_price_and_a_split_fire_nothing(server):
    await backfill(server, "ACME", ["396", "404"])
    await tick(server, "ACME", "400", at=ago(seconds=9))
    await showing(server, "ACME", price="400")
    below = await watch(server.admin, "ACME", "price", "below", "360")
    await watch(server.admin, "ACME", "sma", "below", "380", 3)
    await watch(server.admin, "ACME", "change", "below", "-20")

    await tick(server, "ACME", "200", "400", "100", "101", at=ago(seconds=8))
    assert await fired(server) == []
    held = await showing(server, "ACME", price="400")
    assert (held["suspected_split"]["new"], held["suspected_split"]["old"]) == (4, 1)
    assert "Did ACME split?" in [n["headline"] for n in await server.admin.all("notifications")]

    status, upside_down = await server.admin.call(
        "POST", "/symbols/ACME/splits", {"new": 1, "old": 4}
    )
    assert (status, "from 400 to 100" in upside_down["detail"]) == (422, True)
    await server.admin.post("/symbols/ACME/splits", {"new": 4})
    assert await fired(server) == []
    await showing(server, "ACME", price="101", previous_close="101", suspected_split=None)
    assert (await server.admin.get(f"/alerts/{below['alert_id']}"))["facts"]["value"] == "90"
    history = await server.admin.get("/symbols/ACME/history")
    assert {row["price"] for row in history["segments"]} <= {"99", "100", "101"}
    again = {"new": 4, "date": held["suspected_split"]["date"]}
    assert (await server.admin.call("POST", "/symbols/ACME/splits", again))[0] == 409

    await tick(server, "ACME", "89.9")
    assert await fired(server) == [below["alert_id"]]


async def test_a_real_crash_fires_on_its_second_tick_or_when_it_is_released(server):
    for symbol in ("FALL", "HALF"):
        await backfill(server, symbol, ["100"])
    fall = await watch(server.admin, "FALL", "price", "below", "80")
    half = await watch(server.admin, "HALF", "price", "below", "80")
    await tick(server, "FALL", "58", "59")
    await tick(server, "HALF", "50", "51")
    assert await fired(server) == [fall["alert_id"]]

    await server.admin.post("/symbols/HALF/release")
    assert await fired(server) == sorted([fall["alert_id"], half["alert_id"]])
    await showing(server, "HALF", open="50", price="51")


async def test_impossible_input_is_refused_with_its_cause(server):
    listed = {
        "symbol": "eur/usd",
        "name": "Euro",
        "time_zone": "Europe/Paris",
        "hours": "9:00-17:30",
    }
    assert (await server.admin.post("/symbols", listed))["hours"] == "Mon-Fri 09:00-17:30"
    user = await server.admin.new_user("ada")
    assert (await user.get("/symbols/EUR%2FUSD"))["name"] == "Euro"
    assert [each["symbol"] for each in await user.all("symbols")] == ["EUR/USD"]

    rule = {
        "symbol": "EUR/USD",
        "metric": "rsi",
        "period": 14,
        "comparator": "above",
        "value": "70",
    }
    quote = {"symbol": "A", "price": "1"}
    for path, body, status, cause in [
        ("/alerts", rule | {"value": "120"}, 422, "0 to 100"),
        ("/alerts", rule | {"value": "NaN"}, 422, "not a number"),
        ("/alerts", rule | {"period": 0}, 422, "`period`"),
        ("/alerts", rule | {"period": None}, 422, "`period`"),
        ("/alerts", rule | {"symbol": "NOPE"}, 404, "NOPE is not known"),
        ("/alerts", rule | {"metric": "sma", "value": "-1"}, 422, "over 0"),
        ("/alerts", rule | {"target_cents": 5}, 422, "on a symbol"),
        ("/symbols", listed | {"time_zone": "Mars/Olympus"}, 422, "not a time zone"),
        ("/symbols", listed | {"hours": "mornings"}, 422, "not hours"),
        ("/symbols", listed | {"currency": "EURO"}, 422, "not a currency"),
        ("/quotes", {"quotes": [quote, quote | {"price": "0"}]}, 422, "quotes[1]"),
        ("/quotes", {"quotes": [quote | {"price": "1e999999"}]}, 422, "not a number"),
        ("/quotes", {"quotes": [quote | {"at": ago(hours=-2)}]}, 422, "future"),
        ("/quotes", {"quotes": [quote | {"symbol": "<b>"}]}, 422, "not a symbol"),
        ("/symbols/A/bars", {"bars": [{"date": day(-5), "close": "1"}]}, 422, "today"),
    ]:
        answered, problem = await server.admin.call("POST", path, body)
        assert (answered, cause in problem["detail"]) == (status, True), problem
    assert (await user.call("POST", "/quotes", {"quotes": [quote]}))[0] == 403
    assert (await user.call("GET", "/symbols/A"))[0] == 404


async def test_a_page_has_the_indicators_that_rules_see_and_only_ones_own_rules(server):
    await backfill(server, "ACME", ["10", "12", "11", "15"])
    await tick(server, "ACME", "16")
    await showing(server, "ACME", price="16")
    alert = await watch(server.admin, "ACME", "rsi", "above", "99", 2)
    found = (await server.admin.get("/symbols/ACME/indicators?series=sma:2,rsi:2,ema:9"))["series"]
    assert [point["value"] for point in found["sma:2"]] == ["11", "11.5", "13", "15.5"]
    assert (found["rsi:2"][-1]["value"], found["ema:9"]) == (alert["facts"]["current_value"], [])

    path = f"/alerts/{alert['alert_id']}"
    status, refusal = await server.admin.call("PATCH", path, {"value": "101"})
    assert (status, "0 to 100" in refusal["detail"]) == (422, True)
    _, edited = await server.admin.call("PATCH", path, {"value": "70"})
    assert (edited["state"], edited["wording"]) == ("fired", "above 70")
    (firing,) = (await server.admin.get("/symbols/ACME/summary"))["firings"]
    assert (firing["price"], firing["series"]) == ("16", "rsi:2")
    ana = await server.admin.new_user("ana")
    assert await ana.get("/symbols/ACME/summary") == {"alerts": [], "firings": []}
    assert (await ana.call("POST", "/symbols/ACME/bars/file"))[0] == 403


async def test_a_level_is_edited_from_the_command_line(server):
    await backfill(server, "ACME", ["10", "11"])
    id = (await watch(server.admin, "ACME", "change", "above", "50"))["alert_id"]
    for comparator, typed, value in (("below", "-2.125%", "-2.125"), ("equal", "0", "0")):
        ran = await lowtide("alerts", "edit", id, f"--{comparator}", typed, server=server)
        facts = (await server.admin.get(f"/alerts/{id}"))["facts"]
        assert (ran.err, facts["comparator"], facts["value"]) == ("", comparator, value)
