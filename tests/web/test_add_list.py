from tests.e2e.test_whole_lists import open_shop, settle_at


async def test_a_category_pasted_in_add(server, shop, visitor):
    url = open_shop(shop)
    await visitor.sign_in(server.admin)
    await visitor.open("add")
    await visitor.type("Link to a product", url)
    await visitor.press("Look up")
    await visitor.sees("2 of 2 products chosen")
    await visitor.press("Read the next page")
    await visitor.sees("4 of 4 products chosen")
    await visitor.page.get_by_label("Club Kettle 1").uncheck()
    await visitor.sees("3 of 4 products chosen")
    await visitor.type("Drop, %", "20")
    await visitor.audit()
    await visitor.press("Save alerts")
    await visitor.sees("3 alerts saved.")
    await settle_at(server.admin, [800, 2400, 3200])
