import io
import json

import pytest
from click.testing import CliRunner

from gateway.cli.user.symbols import alert as alert_command
from lowtide.importing.cells import SheetError
from lowtide.quotes.files import read_bars
from tests.quotes.support import backfill, day, fired, showing, tick, watch
from tests.support.fixtures import lowtide

CLEAN = "Date,Open,High,Low,Close\n2026-02-03,1.234,1300.5,1.1,1.25\n2026-02-13,2,2,2,2\n"


def bars(text):
    return read_bars(io.BytesIO(text.encode()), "A").bars


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffPrices\r\n\r\nDate;Open;High;Low;Close\r\n13.02.2026;2;2;2;2\r\n"
        "03.02.2026;1,234;1.300,5;1,1;1,25E+00\r\n",
        'Date,Close/Last,Open,High,Low\n02/03/2026,$1.25,$1.234,"$1,300.50",$1.10\n'
        "02/13/2026,$2,$2,$2,$2\n02/16/2026,null,null,null,null\n",
    ],
)
def test_bars_as_people_save_them(text):
    assert bars(text) == bars(CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Date,Close\n01/02/2026,5\n", "line 2: .* day or the month"),
        ("Date,Close\n2026-01-02,1.299\n", "line 2: .* --decimal"),
        ("Date,Close\n2026-01-02,5\n2026-01-02,6\n", "line 3: an earlier line"),
        ("Date,Close\n2026-01-02,0\n", "line 2: a price must be over 0"),
        ("Day,Volume\n", "no header"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line(text, cause):
    with pytest.raises(SheetError, match=cause):
        bars(text)


async def test_symbols_from_the_command_line(server, tmp_path):
    (tmp_path / "list.csv").write_text("Ticker;Company;Currency\nacme;Acme Inc.;usd\nNA;;\n")
    (tmp_path / "bars.csv").write_text(f"Date,Close\n{day(2)},400\n{day(1)},410\n")

    async def run(*arguments):
        ran = await lowtide("symbols", *arguments, server=server)
        assert ran.status == 0, ran.err
        return ran.out

    assert "2 symbols" in await run("import", tmp_path / "list.csv")
    added = await run("add", "NA", "--hours", "9:00-17:30", "--time-zone", "america/new york")
    assert "Mon-Fri 09:00-17:30 America/New_York" in added
    assert "ACME: 2 bars" in await run("backfill", tmp_path / "bars.csv", "--symbol", "acme")
    said = await run("alert", "ACME", "--metric", "sma", "--period", "2", "--below", "400")
    assert "ACME SMA(2) is 405.00 USD. You will hear when it is below 400.00 USD." in said
    await run("split", "ACME", "4:1")
    assert "below 100.00 USD" in (await lowtide("alerts", server=server)).out
    assert f"will split 2:1 on {day(-9)}" in await run("split", "ACME", "2:1", "--date", day(-9))
    (cancelled,) = json.loads(await run("split", "ACME", "none", "--json"))["symbols"]
    assert [split["new"] for split in cancelled["splits"]] == [4]
    assert "102.5" in await run("history", "ACME")
    assert json.loads(await run("--json"))["symbols"][0]["name"] == "Acme Inc."
    refused = await lowtide("symbols", "alert", "NOPE", "--above", "1", server=server)
    assert refused.err == "lowtide: the symbol NOPE is not known; an admin can add it\n"
    status, pence = await server.admin.call("POST", "/symbols", {"symbol": "V", "currency": "GBp"})
    assert (status, "pence" in pence["detail"]) == (422, True)


def test_a_period_without_its_metric_is_not_taken_for_a_price_alert():
    ran = CliRunner().invoke(alert_command, ["ACME", "--period", "14", "--below", "30"])
    assert "--metric" in str(ran.exception)


@pytest.mark.xdist_group("heavy")
async def test_quotes_on_the_cluster_stack_across_a_restart(start, mongo_server, redis_server):
    await redis_server.wipe()
    stores = f'database = "{mongo_server.url_of("quotes")}"\nlog = "{redis_server.url}"'
    server = await start(stores)
    await backfill(server, "ACME", ["400", "390", "410"])
    alert = await watch(server.admin, "ACME", "rsi", "below", "40", 2)
    await tick(server, "ACME", "100", "101")
    await server.restart()
    await showing(
        server, "ACME", suspected_split={"new": 4, "old": 1, "date": day(0), "applied": False}
    )
    await server.admin.post("/symbols/ACME/splits", {"new": 4})
    assert await fired(server) == []
    await tick(server, "ACME", "95")
    assert await fired(server) == [alert["alert_id"]]


@pytest.mark.parametrize(
    "arguments",
    [
        "quotes --rules 4000 --symbols 20 --rate 1000 --seconds 1",
        "fanout --alerts 3000 --users 10",
    ],
)
@pytest.mark.slow
async def test_the_simulations_pass_at_a_small_size(arguments):
    ran = await lowtide("sim", *arguments.split(), "--in-process", "--json")
    assert ran.status == 0, ran
    assert json.loads(ran.out)["passed"]
