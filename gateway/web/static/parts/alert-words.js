// An alert, in words.

import { money, percent } from "../lib/format.js";
import { badge } from "./ui.js";

const STATES = {
  pending: ["Starting", ""],
  armed: ["Watching", "accent"],
  fired: ["Fired", "good"],
  cooling: ["Resting", "good"],
  done: ["Done", ""],
  expired: ["Expired", ""],
  failed: ["Failed", "bad"],
};

export const ended = (alert) => ["done", "expired", "failed"].includes(alert.state);
export const canRearm = (alert) =>
  ["fired", "cooling", "done"].includes(alert.state) || Boolean(alert.quiet_until);
export const hasNoRule = (alert) => alert.rule === "compare" && !alert.facts;
export const nameOf = (alert) => alert.title ?? alert.product_url ?? "Not read yet";

export function addressOf({ product_id: product, facts }) {
  if (facts?.symbol) return `/app/symbols/${encodeURIComponent(facts.symbol)}`;
  return facts?.item_id ? `/app/items/${facts.item_id}` : `/app/products/${product}`;
}

export function stateBadge(alert) {
  if (hasNoRule(alert)) return badge("Tracked");
  if (alert.paused && !ended(alert)) return badge("Paused");
  return alert.quiet_until ? badge("Quiet today", "good") : badge(...STATES[alert.state]);
}

export function ruleWords(alert) {
  const amount = (_, field) =>
    alert.currency ? money(alert[field], alert.currency, true) : "its target";
  const words = alert.wording?.replace(/{(\w+_cents)}/g, amount) ?? "no alert";
  return words[0].toUpperCase() + words.slice(1);
}

/** How far the price is from the target: words, and whether it is there. */
export function distance({ rule, current_cents: now, availability, ...levels }) {
  const target = levels.rung_cents ?? levels.target_cents;
  if (now == null || !target || availability === "out_of_stock") return null;
  const left = rule === "above" ? target + 1 - now : now - target;
  return left > 0 ? [`${percent(left, now)} to go`, false] : ["Target reached", true];
}

export const stockWords = (availability) =>
  ({ in_stock: "In stock", out_of_stock: "Sold out" })[availability] ?? "Stock unknown";

export const stockBadge = (availability) =>
  badge(stockWords(availability), availability === "out_of_stock" ? "warn" : "");
