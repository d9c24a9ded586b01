// Checking a product now, renaming it, and moving it to a new link.

import { get, patch, post } from "../lib/api.js";
import { go } from "../lib/dom.js";
import { count, moment, money, sentence } from "../lib/format.js";
import { editDialog, field, input } from "./forms.js";
import { button, toast } from "./ui.js";

function outcome(before, { current_cents: cents, currency, ...product }) {
  if (product.last_checked === before.last_checked) {
    if (product.problem) return [`No new price. ${sentence(product.problem)}`, "bad"];
    const time = product.next_check ? `around ${moment(product.next_check)}` : "later";
    return [`It will be checked ${time}. ${product.next_check_reason}`];
  }
  if (product.availability === "out_of_stock") return ["Checked: it is sold out."];
  const word = cents === before.current_cents ? "still" : "now";
  return [`Checked: it is ${word} ${money(cents, currency)}.`];
}

/** `show` gets the product as the check left it. */
export function checkButton(product, show) {
  async function check() {
    const checked = await post(`/products/${product.product_id}/check`);
    toast(...outcome(product, checked));
    await show(checked);
  }
  return !product.private && button("Check now", check, "small");
}

/** The list shows each new price as it comes, so this waits for no shop. */
export async function checkProducts(ids) {
  if (!ids.length) return toast("Only products can be checked.");
  const { product_ids: asked } = await post("/products/check", { product_ids: ids });
  toast(`Checking ${count(asked.length, "product")}, within each shop's limit.`);
}

export function editButton({ product_id: id }, refresh) {
  async function edit() {
    const product = await get(`/products/${id}`);
    const fields = [
      field(
        "Name",
        input("title", { value: product.title, maxlength: 200 }),
        "Only you see it. Leave it empty for the shop's name.",
      ),
      field(
        "Link",
        input("url", { value: product.url, type: "url", required: true }),
        "If the page has moved, your alerts and its history go to the new link.",
      ),
    ];
    const read = ({ title, url }) => ({ title, url: url.trim() });
    editDialog("Rename or move", fields, read, async (changes) => {
      const { product_id: now } = await patch(`/products/${id}`, changes);
      await (now === id ? refresh() : go(`/app/products/${now}`, { replace: true }));
    });
  }
  return button("Rename or move", edit, "quiet");
}
