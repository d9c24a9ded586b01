from lowtide.observations import Details, Sibling
from lowtide.products import commands, merging, outcomes
from lowtide.products.events import NameClaimed
from lowtide.scheduling.lanes import Lane
from tests.support.products import at_time, seen

SMALL = "https://www.shop.test/shirt?size=S"
SIZES = (
    Sibling(SMALL, "S", "SH-S", None, 2000, "in_stock"),
    Sibling("https://www.shop.test/shirt?size=M", "M", "SH-M", None, 2200, "in_stock"),
)


def link_shown_for(url, names):
    """Adds a link whose page lists its sizes on the shop's main host."""
    product = commands.create(f"000p{len(names)}", url, Lane.NEW, 0)
    page = seen(2000, details=Details("Shirt", sku="SH-S"), siblings=SIZES)
    namesakes = {n: names[n] for n in merging.names_to_look_up(product, page) if n in names}
    events = outcomes.on_outcome(product, outcomes.Fetch(1, 0, 1, page, namesakes, ()), at_time(1))
    survivor = next((p for p in names.values() if p.id == product.merged_into), product)
    if product.merged_as:
        merging.take_link(survivor, product.merged_as)
    names |= {each.name: survivor for each in events if isinstance(each, NameClaimed)}
    return survivor.url


def test_sizes_listed_on_another_host_show_nobody_anothers_link():
    for second in (SMALL, "https://m.shop.test/share/other"):
        names = {}
        link_shown_for("https://m.shop.test/share/secret", names)
        assert link_shown_for(second, names) == SMALL
