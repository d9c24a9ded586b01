// The matrix: each item's price at each shop, today or on a past date.

import { get, post, withQuery } from "../../lib/api.js";
import { changeDetector, fill, go, h, keepFresh, refill } from "../../lib/dom.js";
import { money, number } from "../../lib/format.js";
import { field, formDialog, input } from "../../parts/forms.js";
import { button, empty, link, notice, table } from "../../parts/ui.js";
import { age, itemLink, productChoices, stacked } from "./words.js";

const ITEMS_A_PAGE = 50;

function cell(item, shop, currency) {
  const shown = item.cells[shop];
  if (!shown) return h("span.soft.small", "–");
  const listing = item.listings.find((each) => each.url === shown.url);
  // A page's own amount is a note, since it is not what the cell compares.
  const onPage =
    listing.cents != null &&
    listing.decision !== "rejected" &&
    (shown.cents == null || listing.converted) &&
    `its page says ${money(listing.cents, listing.currency)}`;
  if (shown.cents == null) return stacked(h("span.soft.small", shown.note), onPage);
  const kind = listing.excluded ? "unranked" : shown.cents === item.cheapest_cents ? "best" : "";
  return stacked(h(`span.${kind}`, money(shown.cents, currency)), age(shown), shown.note, onPage);
}

/** The gap is a share of the own price, as in an undercut alert. */
function gapWords({ gap_cents: cents, gap_percent: percent }) {
  if (!cents) return "same as the cheapest";
  return `cheapest is ${number(Math.abs(percent), 1)}% ${cents > 0 ? "lower" : "higher"}`;
}

function row(item, { shops, currency }, withOwn) {
  const gap = item.position && gapWords(item);
  return [
    stacked(itemLink(item), item.sku !== item.name && item.sku),
    stacked(money(item.cheapest_cents, currency), item.cheapest_shop),
    ...(withOwn
      ? [stacked(money(item.own_cents, currency), gap && `#${item.position}, ${gap}`)]
      : []),
    ...shops.map((shop) => cell(item, shop, currency)),
  ];
}

async function group(path) {
  const name = field("Name", input("title", { maxlength: 200 }), "By default, the first product's");
  formDialog("New item", [name, await productChoices()], "Create", async ({ title }, element) => {
    const product_ids = new FormData(element).getAll("product");
    const { item } = await post(`${path}/items`, { title: title.trim() || null, product_ids });
    go(`/app/items/${item.item_id}`);
  });
}

export async function matrix({ catalog, path, query, edits, signal }) {
  const add = edits && button("New item", () => group(path), "primary");
  const [date, sku] = [query.get("date"), query.get("sku")];
  if (!catalog.edition) {
    const text = "An item is one thing, with a link to it at each shop.";
    return empty("No items yet", text, [add, edits && link("Import a file", `/app${path}/files`)]);
  }
  const [grid, more, warnings] = [h("div.matrix"), h("div.row"), h("div.contents")];
  const changed = changeDetector();
  const read = (cursor) => get(`${path}/items`, { date, sku, cursor, limit: ITEMS_A_PAGE });
  let pages = [];
  async function reload() {
    const [before, fresh] = [pages, [await read()]];
    while (fresh.length < before.length && fresh.at(-1).next)
      fresh.push(await read(fresh.at(-1).next));
    if (pages === before) draw(fresh);
  }
  function draw(latest) {
    pages = latest;
    if (!changed(pages)) return;
    const [page, items] = [pages.at(-1), pages.flatMap((each) => each.items)];
    const showMore = async () => draw([...latest, await read(page.next)]);
    const withOwn = items.some((item) => item.own_cents);
    const columns = ["Cheapest", ...(withOwn ? ["Own price"] : []), ...page.shops];
    const rows = items.map((item) => row(item, page, withOwn));
    const heads = ["Item", ...columns.map((name) => `>${name}`)];
    const scrolled = grid.firstChild?.scrollLeft;
    refill(grid, rows.length ? table("Prices", heads, rows) : h("p.soft", "No items match."));
    grid.firstChild.scrollLeft = scrolled;
    fill(more, page.next && button("Show more", showMore));
    fill(
      warnings,
      Object.entries(page.quarantined).map(([shop, reason]) =>
        notice("warn", `${shop} is quarantined`, `Its last good prices stand: ${reason}.`),
      ),
    );
  }
  await reload();
  keepFresh(signal, () => 15_000 * pages.length, reload);
  const filter = (name, value, type, limits) => {
    // A date that is being typed passes through the years 0002, 0020 and 0202.
    const onchange = ({ target }) =>
      target.validity.valid && go(withQuery(`/app${path}`, { date, sku, [name]: target.value }));
    return input(name, { type, value, onchange, ...limits });
  };
  const filters = h(
    "div.row.filters",
    field("SKU starts with", filter("sku", sku, "search")),
    field("As of", filter("date", date, "date", { min: "2000-01-01", max: "2999-12-31" })),
    add,
  );
  const rule =
    `Ranked: matched, in stock, ${catalog.conditions.join(" or ")}, at most ${catalog.max_age} old,` +
    ` ${catalog.with_shipping ? "with" : "without"} shipping. Prices in italics are not ranked.`;
  return [warnings, h("section.card.stack", filters, grid, more, h("p.soft.small", rule))];
}
