from tests.catalog.test_catalogs import new_catalog
from tests.catalog.test_finding import ITEMS, sitemap
from tests.support.site import sell_coffee


async def test_an_admin_allows_a_search_whose_look_alike_reaches_review(server, shop, visitor):
    sell_coffee(shop, "/p/17", "9.00")
    shop.sell("/p/kettle", "30.00", title="Acme Trail Kettle TK150 steel")
    sitemap(shop, "/p/17", "/p/kettle")
    ana = await server.admin.new_user("ana")
    catalog = await new_catalog(ana, ITEMS)
    await visitor.sign_in(server.admin)
    await visitor.open("admin/users")
    await visitor.press("Allow searches")
    await visitor.sees("Searches shops")
    await visitor.page.context.clear_cookies()

    await visitor.sign_in(ana)
    await visitor.open(f"catalogs/{catalog}/find")
    await visitor.type("The shop's address", shop.url)
    await visitor.press("Find")
    await visitor.sees("2 of 2 products read · 1 linked · 1 sent to review")
    await visitor.audit()
    await visitor.press("Review", "link")
    await visitor.sees("Acme Trail Kettle TK150 steel")
