"""The app's own modules, run in the browser on given input."""

from playwright.async_api import expect

PARSE = """async (cases) => {
  const api = await import("/app/lib/api.js");
  await api.loadSession();
  const { parseAmount } = await import("/app/lib/format.js");
  return cases.map(([text, currency]) => parseAmount(text, currency));
}"""
DRAW = """async (segments) => {
  const { chart } = await import("/app/charts/chart.js");
  const drawn = chart({ resolution: "segment", segments }, { format: String, targets: [70] });
  document.querySelector("main").replaceChildren(drawn);
}"""
AMOUNTS = {
    ("65", "USD"): 6500,
    ("64,99", "EUR"): 6499,
    ("1.299,5 €", "EUR"): 129_950,
    ("$1,299", "USD"): 129_900,
    ("1 299.00", "USD"): 129_900,
    ("1,200", "JPY"): 1200,
    ("1.250", "KWD"): 1250,
    ("12.5", "JPY"): None,
    ("1.2345", "USD"): None,
    ("0.005", "USD"): None,
    ("-5", "USD"): None,
    ("0", "USD"): None,
    ("", "USD"): None,
}


def segment(first, last, cents, **more):
    return {"from": f"2026-01-{first:02}", "to": f"2026-01-{last:02}", "cents": cents, **more}


async def test_typed_amounts_and_each_kind_of_span_in_a_chart(server, visitor):
    page = visitor.page
    await page.goto(server.url)
    await visitor.sees("API key")
    assert await page.evaluate(PARSE, [list(case) for case in AMOUNTS]) == list(AMOUNTS.values())

    segments = [
        segment(1, 4, 90),
        segment(5, 8, 80, source="crowd"),
        segment(20, 22, None, availability="out_of_stock", after_gap=True),
        segment(23, 25, 85),
    ]
    await page.evaluate(DRAW, segments)
    for mark in ("path.tide", "path.crowd", "path.goal", ".band.gap", ".band.out"):
        await expect(page.locator(f".plot {mark}")).to_have_count(1)
    chart, said = page.get_by_role("slider"), []
    for key in ("Home", *["ArrowRight"] * 4):
        await chart.press(key)
        said.append(await chart.get_attribute("aria-valuetext"))
    firsts = [words.partition(".")[0] for words in said]
    assert firsts == ["90", "80", "Not checked", "Sold out", "85"]
    assert "shopper" in said[1] and "12 days" in said[2]
