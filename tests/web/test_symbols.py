from datetime import date

from playwright.async_api import expect

from tests.quotes.support import backfill, day, showing, tick, watch


async def test_a_bar_from_an_outage_is_charted_under_its_own_date_west_of_utc(server, visitor):
    await tick(server, "ACME", "100", at=f"{day(3)}T12:00:00+00:00")
    await showing(server, "ACME", price="100")
    await backfill(server, "ACME", ["101", "102.5"])
    await showing(server, "ACME", bars=3)
    browser = await visitor.page.context.new_cdp_session(visitor.page)
    await browser.send("Emulation.setTimezoneOverride", {"timezoneId": "America/Los_Angeles"})
    await visitor.sign_in(server.admin)
    await visitor.open("symbols/ACME")
    last = date.fromisoformat(day(1))
    await expect(visitor.page.get_by_role("slider")).to_have_attribute(
        "aria-valuetext", f"102.5. {last:%b} {last.day}, {last.year}. Imported"
    )


async def test_a_symbol_from_its_bars_to_a_rule_that_fires(server, visitor, tmp_path):
    page, file = visitor.page, tmp_path / "bars.csv"
    await visitor.sign_in(server.admin)
    await visitor.press("Quotes", "link")
    await visitor.sees("No symbols yet")
    await visitor.press("Add a symbol")
    await page.get_by_label("Symbol", exact=True).fill("eur/usd")
    await visitor.type("Name", "Euro <b>")
    await visitor.press("Save")
    await visitor.sees("Euro <b> · All symbols")

    await visitor.press("Load bars")
    rows = [f"{day(60 - n)};{100 + n % 7},5" for n in range(60)]
    file.write_text("\n".join(["Date;Close", *rows, f"{day(70)};soon"]))
    await page.get_by_label("File", exact=True).set_input_files(file)
    await visitor.press("Load")
    await visitor.sees("Line 62")
    file.write_text("\n".join(["Date;Close", *rows]))
    await page.get_by_label("File", exact=True).set_input_files(file)
    await visitor.press("Load")
    await visitor.sees("Loaded 60 bars")

    await watch(server.admin, "EUR/USD", "rsi", "above", "90", 14)
    await watch(server.admin, "EUR/USD", "price", "below", "95")
    await tick(server, "EUR/USD", "99")
    await showing(server, "EUR%2FUSD", price="99")
    await page.reload()
    prices, rsi = page.locator(".chart").first, page.locator(".indicator")
    await expect(prices).to_contain_text("Level 95")
    await expect(rsi).to_contain_text("Level 90")
    await page.get_by_label("SMA(50)").check()
    await expect(prices.locator("path.other")).to_have_count(1)
    await page.get_by_label("SMA(200)").check()
    await visitor.sees("SMA(200) needs more daily bars")

    await visitor.press("Edit EUR/USD")
    await visitor.type("Level", "99,5")
    await visitor.press("Save")
    await expect(prices).to_contain_text("Level 99.5")
    await expect(prices.locator("circle.firing")).to_have_count(1)
    await expect(rsi.locator("circle.firing")).to_have_count(0)
    await page.set_viewport_size({"width": 360, "height": 740})
    await visitor.audit()
    await visitor.press("All symbols", "link")
    await visitor.type("Find a symbol", "x")
    await visitor.sees("No symbol starts like that")
    visitor.errors[:] = [error for error in visitor.errors if "422" not in error]
