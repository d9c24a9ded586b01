// The same thing at other shops, on a product's page.

import { Problem, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { parseAmount } from "../lib/format.js";
import { alertButtons } from "../parts/alert-buttons.js";
import { alertOptions } from "../parts/alert-options.js";
import { ruleWords, stateBadge } from "../parts/alert-words.js";
import { field, formDialog, input, removal } from "../parts/forms.js";
import { icon } from "../parts/icons.js";
import { offerFacts, offerPrice } from "./offer-words.js";
import { saveAlert } from "../parts/rule-form.js";
import { badge, button, entry, iconButton, outside, section } from "../parts/ui.js";

// A dialog, since the page is drawn again whenever a price moves.
function addLink(path, refresh) {
  const link = field("Its link at another shop", input("url", { type: "url", required: true }));
  formDialog("Add another shop", link, "Add", ({ url }) => post(path, { url }).then(refresh));
}

async function alertOnCheapest(path, { currency, offers, with_shipping: shipped }, refresh) {
  const options = await alertOptions();
  const shops = offers.filter((offer) => offer.can_watch).map((offer) => offer.shop);
  const target = field(
    `Target price, ${currency}`,
    input("target", { inputmode: "decimal", required: true }),
    `At any of ${[...new Set(shops)].join(", ")}, ${shipped ? "with" : "before"} shipping.`,
  );
  formDialog("Alert on the cheapest", [target, options.element], "Save alert", async (given) => {
    const cents = parseAmount(given.target, currency);
    if (!cents) throw new Problem(`Enter an amount in ${currency}, such as 64.99`);
    await saveAlert({ target_cents: cents, ...options.read() }, `${path}/alerts`);
    await refresh();
  });
}

function line(path, offer, { currency, alerts, offers }, refresh) {
  const { title } = offers.find((each) => each.here);
  const { shop, url, here } = offer;
  const missed = alerts.length > 0 && !offer.watched;
  return entry(
    [
      offerPrice(offer, currency),
      url && !here ? outside(shop, url) : h("span", shop),
      here && badge("This page"),
      offer.cheapest && badge("Cheapest", "good"),
      missed && badge("Not in your alert", "warn"),
    ],
    [
      h("div", offerFacts(offer)),
      offer.title !== title && offer.title && h("div", offer.title),
      !url && h("div", "This shop publishes no link to it. Find it there, and add its link."),
    ],
    missed &&
      offer.can_watch &&
      button("Include", () => post(path, { url }).then(refresh), "small"),
    url &&
      !here &&
      iconButton("trash", `Leave out ${shop}`, () => remove(path, { url }).then(refresh)),
  );
}

export function elsewhereCard(product, found, refresh) {
  if (!product.currency) return null;
  const path = `/products/${product.product_id}/elsewhere`;
  const others = found.offers.filter((offer) => !offer.here);
  const warning = "The links that you added and your alerts on the cheapest are deleted.";
  return section(
    "At other shops",
    !others.length && "No other shop is known to sell it. Add one to compare their prices.",
    h(
      "ul",
      others.length > 0 && found.offers.map((offer) => line(path, offer, found, refresh)),
      found.alerts.map((alert) =>
        entry([ruleWords(alert), stateBadge(alert)], alert.note, alertButtons(alert, refresh)),
      ),
    ),
    h(
      "div.row",
      button([icon("plus"), "Add another shop"], () => addLink(path, refresh)),
      others.some((offer) => offer.can_watch) &&
        button("Alert on the cheapest", () => alertOnCheapest(path, found, refresh)),
      found.item_id &&
        button(
          "Stop comparing",
          removal("Stop comparing?", warning, "Stop comparing", path, refresh),
          "quiet",
        ),
    ),
  );
}
