from datetime import date

from playwright.async_api import expect

from tests.quotes.support import backfill, day, showing, tick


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
