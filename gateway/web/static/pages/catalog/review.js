// The review queue: listings that look like their item, for a person to decide.

import { get, post, withQuery } from "../../lib/api.js";
import { h, pause } from "../../lib/dom.js";
import { count, sentence } from "../../lib/format.js";
import { badge, button, entry, outside, section, toast } from "../../parts/ui.js";
import { decide, itemLink, price } from "./words.js";

const describe = ({ brand, size, variant, mpn, gtin }) =>
  [brand, size, variant, mpn, gtin].filter(Boolean).join(" · ");

function line(item, listing, currency, edits, refresh) {
  const answer = (label, decision, kind) =>
    button(label, () => decide(item, listing.url, decision, refresh), kind);
  const { evidence, confidence, reason, shop, url } = listing;
  return entry(
    [itemLink(item), badge(`${Math.round(100 * confidence)}% alike`)],
    [
      h("div", describe(item)),
      h("div", `At ${shop} for ${price(listing, currency)}: `, outside(evidence.title ?? url, url)),
      h("div", describe(evidence)),
      reason !== "they look alike" && h("div", sentence(reason)),
    ],
    edits && answer("Same item", "confirmed", "small.primary"),
    edits && answer("Not the same", "rejected", "small"),
  );
}

export async function review({ path, edits }, refresh) {
  const { items, currency, next } = await get(`${path}/items`, { review: true, limit: 50 });
  const lines = items.flatMap((item) =>
    item.listings
      .filter((listing) => listing.state === "review" && !listing.decision)
      .map((listing) => line(item, listing, currency, edits, refresh)),
  );
  async function match() {
    let [found, cursor] = [0, null];
    do {
      const page = await post(withQuery(`${path}/matches`, { cursor, limit: 500 }));
      [found, cursor] = [found + page.matches.length, page.next];
    } while (cursor);
    toast(`${count(found, "product")} linked to an item.`);
    await pause(1000).then(refresh);
  }
  return section(
    "Are these the same item?",
    "A likeness only suggests. These prices are not ranked until someone says so.",
    lines.length ? h("ul", lines) : h("p", "Nothing waits for review."),
    next && h("p.soft", "More will follow as you decide these."),
    edits && h("div.row", button("Match tracked and discovered products", match)),
  );
}
