// Another shop's offer in words. The extension uses these too.

import { ago, money } from "../lib/format.js";

const NOT_RANKED = {
  "not observed": "not read yet",
  "out of stock": "sold out",
  "too old": "too old to compare",
  "other condition": "not new",
};

export function offerPrice({ compared_cents: compared, converted, cents, currency }, into) {
  if (compared == null) return money(cents, currency);
  return `${converted ? "≈ " : ""}${money(compared, into)}`;
}

export function offerFacts(offer) {
  const { currency, converted, shipping_cents: shipping, excluded } = offer;
  const whose = converted?.source === "ecb" ? "the ECB's" : "your";
  return [
    offer.problem ?? NOT_RANKED[excluded] ?? excluded,
    converted && `${money(offer.cents, currency)} at ${whose} rate of ${converted.date}`,
    shipping != null && (shipping ? `${money(shipping, currency)} shipping` : "free shipping"),
    shipping == null && offer.cents && "shipping not stated",
    offer.unit && `${money(offer.unit_cents, currency)} per ${offer.unit}`,
    offer.last_checked && `checked ${ago(offer.last_checked)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
