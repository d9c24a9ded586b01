from sim.scenarios.catalog.run import table
from tests.catalog.test_catalogs import first_item, new_catalog, put, run
from tests.support.fixtures import inbox_of, shown, track
from tests.support.site import Site


async def test_importing_running_and_reviewing(server, shop, visitor, tmp_path):
    url = shop.sell("/a", "30.00", title="Acme Trail Kettle TK150 <b>steel</b>")
    file = tmp_path / "range.csv"
    file.write_text(f"sku;title;gtin;own price;rival\nK;Trail Kettle TK150;4,00638E+12;32,00;{url}")
    await visitor.sign_in(server.admin)
    await visitor.open("catalogs")
    await visitor.press("New catalog")
    await visitor.type("Name", "Gear")
    await visitor.press("Create")
    await visitor.press("Import a file", "link")
    await visitor.page.get_by_label("A file").set_input_files(file)
    await visitor.press("Import")
    await visitor.sees("scientific notation")
    await visitor.audit()

    await visitor.press("Runs", "link")
    await visitor.press("Run now")
    await visitor.sees("Accepted\n1 of 1 observed")
    await visitor.audit()
    await visitor.press("Review", "link")
    await visitor.sees("<b>steel</b>")
    await visitor.audit()
    await visitor.press("Same item")
    await visitor.sees("Nothing waits for review.")

    await visitor.page.locator(".tabs").get_by_role("link", name="Settings").click()
    await visitor.type("Exchange rates", "GBP 2027-01-04 1.17")
    await visitor.audit()
    await visitor.press("Save")
    await visitor.sees("Saved.")
    assert (await server.admin.all("catalogs"))[0]["rates"][0]["rate"] == "1.17"
    await visitor.press("Prices", "link")
    await visitor.sees("#2, cheapest is 6.3% lower")
    await visitor.audit()


async def test_the_screen_shows_what_the_export_has_and_what_went_wrong(server, shop, visitor):
    admin, wrong = server.admin, shop.sell("/lid", "4.00", sku="L")
    right = shop.sell("/kettle", "26.00", in_stock=False)
    async with Site("127.0.0.2") as other:
        other.routes["/k"] = 404
        rows = f"sku,url\nK,{wrong}\nK,{right}\nK,{other.url}/k"
        catalog = await new_catalog(admin, rows, continuous=False)
        await run(admin, catalog)
    item = (await first_item(admin, catalog))["item_id"]
    await put(admin, f"/items/{item}/listings", url=wrong, decision="rejected")
    assert (await table(admin, catalog, "matrix"))[0]["example cents"] == 2600

    await visitor.sign_in(admin)
    await visitor.open(f"catalogs/{catalog}")
    await visitor.sees("$26.00")
    assert "$4.00" not in await visitor.page.locator(".matrix").inner_text()
    await visitor.press("Runs", "link")
    await visitor.sees("Partly accepted")

    # The answer of a server that lacks the extra.
    refusal = {"status": 422, "json": {"detail": "Parquet needs its extra on the server"}}
    await visitor.page.route(lambda url: "=parquet" in url, lambda route: route.fulfill(**refusal))
    await visitor.open(f"catalogs/{catalog}/files")
    await visitor.page.get_by_label("Format").last.select_option("parquet")
    await visitor.sees("Parquet needs its extra")
    await visitor.page.get_by_label("Format").last.select_option("jsonl")
    await visitor.find("link", "Download").wait_for()
    visitor.errors[:] = [error for error in visitor.errors if "422" not in error]


async def test_grouping_products_into_an_item_with_an_alert(server, shop, visitor):
    for name, price in (("A", "80"), ("B", "75")):
        url = shop.sell(f"/{name}", f"{price}.00", title=f"Kettle {name}", sku=name)
        await shown(
            server.admin, (await track(server.admin, url, 1))["product_id"], int(price) * 100
        )
    catalog = await server.admin.post("/catalogs", {"name": "Gear"})
    await visitor.sign_in(server.admin)
    await visitor.open(f"catalogs/{catalog['catalog_id']}")
    await visitor.press("New item")
    for name in "AB":
        await visitor.page.get_by_label(f"Kettle {name} at").check()
    await visitor.press("Create")
    await visitor.sees("Cheapest in stock\n$75.00")
    await visitor.audit()
    await visitor.press("New alert")
    await visitor.type("Target", "76")
    await visitor.press("Set the alert")
    assert (await inbox_of(server.admin, 1))[0]["headline"] == "Kettle A is $75.00 at example"
