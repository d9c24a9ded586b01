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
  ["fired", "cooling", "done"].includes(alert.state) ||
  Boolean(alert.quiet_until || alert.rung_cents);
export const hasNoRule = (alert) => alert.rule === "compare" && !alert.facts;
export const nameOf = (alert) => alert.title ?? alert.product_url ?? "Not read yet";

export function addressOf({ product_id: product, facts }) {
  if (facts?.symbol) return `/app/symbols/${encodeURIComponent(facts.symbol)}`;
  if (facts?.product_id) return `/app/products/${facts.product_id}`;
  if (facts?.item_id) return `/app/items/${facts.item_id}`;
  if (facts?.catalog_id) return `/app/catalogs/${facts.catalog_id}/${catalogTab(facts)}`;
  return product ? `/app/products/${product}` : null;
}

export function stateBadge(alert) {
  if (hasNoRule(alert)) return badge("Tracked");
  if (alert.paused && !ended(alert)) return badge("Paused");
  return alert.quiet_until ? badge("Quiet today", "good") : badge(...STATES[alert.state]);
}

export function ruleWords(alert) {
  if (alert.rule === "sold_out") return "When it sells out"; // "Sold out" would read as its stock
  const amount = (_, field) =>
    alert.currency ? money(alert[field], alert.currency, true) : "its target";
  const words = alert.wording?.replace(/{(\w+_cents)}/g, amount) ?? "no alert";
  return words[0].toUpperCase() + words.slice(1);
}

/** What an alert that goes on to further drops does, and when. Null for any other. */
export function ladderWords({ further_drops: further, rung_cents: rung, state }) {
  if (!further) return null;
  if (rung) return "Ladder: waiting for the next 5% drop";
  return state === "fired" ? "Ladder: each further 5% drop, after a wait" : "Ladder: each further 5% drop";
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

/** Of a product or an alert. A page that is gone, or cannot be read, no longer vouches for stock. */
export const stockNow = ({ availability, problem }) =>
  problem && availability === "in_stock" ? "Was in stock" : stockWords(availability);

export const stockBadge = (product) =>
  badge(stockNow(product), product.availability === "out_of_stock" ? "warn" : "");

function catalogTab({ event, changes, run_id: run }) {
  if (event?.startsWith("rules.")) return "rules";
  return changes ? `changes?run=${Number(run.split("-")[1])}` : "runs";
}
