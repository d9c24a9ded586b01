// Asks which of a page's amounts is the price.

import { get, post, remove, session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { money } from "../lib/format.js";
import { dialog, formDialog } from "./forms.js";
import { button, table, toast } from "./ui.js";

const SHOWN_MAX = 12;

export const candidatesOf = async ({ product_id }) =>
  (await get(`/products/${product_id}/candidates`)).candidates.slice(0, SHOWN_MAX);

/** One button an amount. `after` is given the product, which may now be the user's own copy. */
export function choices(product, candidates, after) {
  const choose = (cents) => async () => {
    const chosen = await post(`/products/${product.product_id}/choice`, { cents });
    toast(
      chosen.confirmed_cents === cents
        ? "Lowtide reads the price there from now on."
        : "Saved. The price follows when the page has been read again.",
    );
    await after(chosen);
  };
  const line = ({ cents, currency, caption, label }) => {
    const words = [
      caption || (label !== "current" && label),
      cents === product.confirmed_cents && "read now",
    ];
    return button(
      [h("strong", money(cents, currency)), " ", h("span.soft", words.filter(Boolean).join(" · "))],
      choose(cents),
    );
  };
  const scope =
    session.admin && !product.private
      ? "This corrects the product for everyone."
      : "This changes only your own alerts.";
  return [h("p.soft", scope), h("div.stack.amounts", candidates.map(line))];
}

async function extend(product) {
  const path = `/products/${product.product_id}/choice/shop`;
  const { shop, products, changed, unchanged, unknown, complete } = await get(path);
  const rows = products.map(({ title, currency, old_cents, new_cents }) => [
    title,
    money(old_cents, currency),
    new_cents === null ? "No price" : money(new_cents, currency),
  ]);
  const counts = `Other products: ${changed} would change, ${unchanged} would not, and ${unknown} cannot be judged.`;
  formDialog(
    `Read all of ${shop} there?`,
    [
      h("p", counts, !complete && " The shop has more, which were not looked at."),
      rows.length > 0 && table("What would change", ["Product", ">Now", ">Then"], rows),
    ],
    "Apply to the shop",
    () => post(path).then(() => toast("Each page is read there from its next check on.")),
  );
}

export function wrongPrice(product, after) {
  async function ask() {
    const candidates = await candidatesOf(product);
    const done = (chosen) => {
      shown.close();
      return after(chosen);
    };
    const withdraw = () => remove(`/products/${product.product_id}/choice`).then(done);
    const forShop = session.admin && product.chosen_for === "everyone";
    const shown = dialog(
      "Which is the price?",
      candidates.length
        ? choices(product, candidates, done)
        : h("p.soft", "Lowtide finds no amount on this page."),
      h(
        "div.row",
        forShop && button("Use for the whole shop…", () => extend(product), "quiet"),
        (forShop || product.chosen_for === "you") && button("Undo the choice", withdraw, "quiet"),
      ),
    );
  }
  return button("Wrong price?", ask, "quiet.small");
}
