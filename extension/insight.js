// The chart and other shops' prices. The download adds the files under app/ from the web app.

import { RANGES, chart } from "./app/charts/chart.js";
import { h } from "./app/lib/dom.js";
import { money } from "./app/lib/format.js";
import { offerFacts, offerPrice } from "./app/prices/offer-words.js";
import { webAddress } from "./shared.js";

const SHOPS_SHOWN = 5;

export function historyOf({ product, summary, history, lines }, alerts, range, choose) {
  const ranges = Object.entries(RANGES).map(([each, label]) =>
    h("button", { id: `range-${each}`, "aria-pressed": `${each === range}`, onclick: () => choose(each) }, label),
  );
  const targets = alerts.filter((alert) => alert.product_id).map((alert) => alert.target_cents);
  const options = {
    format: (cents, short) => money(cents, product.currency, short),
    targets: [...new Set(targets)].filter(Boolean),
    firings: summary.firings,
    shop: product.shop,
  };
  return [
    h("div.ranges", { role: "group", "aria-label": "Period" }, ranges),
    history.segments.length
      ? chart({ ...history, others: lines }, options)
      : h("p.note", "Nothing was seen in this period."),
  ];
}

export function otherShops({ offers, currency }) {
  const others = offers.filter((offer) => !offer.here);
  const named = ({ shop, url }) =>
    webAddress(url) ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, shop) : shop;
  const line = (offer) =>
    h(
      "li",
      h("span", named(offer), h("small", offerFacts(offer))),
      h(offer.cheapest ? "strong.low" : "strong", offerPrice(offer, currency), offer.cheapest && h("small", "Cheapest")),
    );
  if (!others.length) return [];
  const more = others.length - SHOPS_SHOWN;
  return [
    h("h2", "At other shops"),
    h("ul.shops", others.slice(0, SHOPS_SHOWN).map(line)),
    more > 0 && h("p.note", `The app shows ${more} more.`),
  ];
}
