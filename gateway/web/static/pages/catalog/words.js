// What the pages about catalogs share.

import { Problem, get, post, request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { duration, money, parseAmount, parseDecimal } from "../../lib/format.js";
import { checkbox } from "../../parts/forms.js";
import { button, toast } from "../../parts/ui.js";

const DECIDED = {
  confirmed: "Confirmed as the same item.",
  rejected: "Marked as not the same.",
  removed: "The link was removed.",
};

/** A cell's figure, over its notes. */
export const stacked = (top, ...notes) => [
  top,
  notes.map((note) => note && h("div.soft.small", note)),
];

export const itemLink = (item) => h("a", { href: `/app/items/${item.item_id}` }, item.name);

export const age = ({ age_seconds: seconds }) =>
  seconds < 60 ? "just now" : `${duration(seconds * 1000)} old`;

export const price = (listing, currency) =>
  listing.compared_cents == null
    ? money(listing.cents, listing.currency)
    : money(listing.compared_cents, currency);

export const conversion = ({ converted, cents, currency }) =>
  converted && `from ${money(cents, currency)} at ${converted.rate} (${converted.date})`;

/** Decides on a link, and offers to take that back. */
export async function decide({ item_id: id, edition: before }, url, decision, refresh) {
  const answer = await request("PUT", `/items/${id}/listings`, { url, decision });
  const { edition } = (await answer.json()).item;
  async function undo() {
    await post(`/items/${id}/undo`, { edition });
    said.parentElement?.remove();
    await refresh();
  }
  const said = h("span.row", DECIDED[decision], button("Undo", undo, "small"));
  if (edition !== before) toast(said, "lasting");
  await refresh();
}

/** Null for an empty field. */
export function amount(text, currency, name) {
  const cents = text.trim() ? parseAmount(text, currency) : undefined;
  if (cents === null) throw new Problem(`${name} must be an amount such as 64.99`);
  return cents ?? null;
}

export const amountOrZero = (text, currency, name) =>
  /[1-9]/.test(text) || /^\D+$/.test(text.trim()) ? amount(text, currency, name) : 0;

export function percentage(text, name) {
  const value = parseDecimal(text, name);
  if (!(value >= 0 && value < 100)) throw new Problem(`${name} must be from 0% to under 100%`);
  return value;
}

/** A box to tick for each product that the person tracks or has an alert on. */
export async function productChoices() {
  const query = { limit: 1000 };
  const [{ alerts }, { products }] = await Promise.all([
    get("/alerts", query),
    get("/products", query),
  ]);
  const read = [...alerts, ...products].filter((each) => each.product_id && each.title);
  const boxes = [...new Map(read.map((each) => [each.product_id, each])).values()]
    .sort((a, b) => a.title.localeCompare(b.title))
    .map(({ product_id: value, title, url, product_url: link }) =>
      checkbox("product", `${title} at ${new URL(url ?? link).host}`, false, { value }),
    );
  return boxes.length
    ? h("fieldset", h("legend", "Products that are this item"), boxes)
    : h("p.soft", "You track no products yet. Make the item, then add each shop's link to it.");
}
