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
  const target =
    alert.target_cents && alert.currency && money(alert.target_cents, alert.currency, true);
  switch (alert.rule) {
    case "below":
      if (alert.rung_cents)
        return `At or below ${target}, next at ${money(alert.rung_cents, alert.currency, true)}`;
      return target ? `At or below ${target}` : "On a drop";
    case "above":
      return target ? `Above ${target}` : "On a rise";
    case "in_stock":
      return target ? `In stock, up to ${target}` : "Back in stock";
    case "low":
      return alert.days ? `New ${alert.days}-day low` : "New all-time low";
    default:
      return alert.facts?.condition?.replace(/^./, (first) => first.toUpperCase()) ?? "No alert";
  }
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
