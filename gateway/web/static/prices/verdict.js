// Whether a price is a deal. The extension shows this too.

import { h } from "../lib/dom.js";
import { money } from "../lib/format.js";
import { icon } from "../parts/icons.js";

const RATINGS = {
  lowest: ["good", "down", "The lowest price yet"],
  good: ["good", "down", "A real deal"],
  usual: ["", "level", "About its usual price"],
  high: ["warn", "up", "Worth waiting"],
  unknown: ["", "info", "Too early to judge"],
};

export function verdict(product) {
  const soldOut = product.availability === "out_of_stock";
  const [tone, name, title] = soldOut ? ["warn", "info", "Sold out"] : RATINGS[product.rating];
  const young = "A verdict needs a week of history.";
  const usual =
    product.usual_cents && `It usually costs ${money(product.usual_cents, product.currency)}.`;
  const reported =
    product.confirmed_cents != null && product.confirmed_cents !== product.current_cents;
  return h(
    `div.verdict.${tone}`,
    h("span.sign", icon(name)),
    h(
      "div",
      h("strong", title),
      h("p", soldOut ? usual : product.rating === "unknown" ? young : product.verdict),
      reported &&
        h(
          "p",
          `This judges the confirmed ${money(product.confirmed_cents, product.currency)}. The price shown is a shopper's report.`,
        ),
    ),
  );
}
