// Each item's margin, and the price that the catalog's rule suggests for it.

import { get, patch, withQuery } from "../../lib/api.js";
import { changeDetector, fill, go, h, keepFresh, refill } from "../../lib/dom.js";
import { money, number, plainAmount, sentence } from "../../lib/format.js";
import { changedFields, field, form, input, submit } from "../../parts/forms.js";
import { button, download, prose, section, table, toast } from "../../parts/ui.js";
import { amountOrZero, itemLink, percentage, stacked } from "./words.js";

const ITEMS_A_PAGE = 50;

export const margin = (percent) =>
  percent != null && h(percent < 0 ? "span.loss" : "span", `${number(percent, 1)}% margin`);

export const ownSource = ({ own_problem: problem, own_observed_at: seen }) =>
  problem ? `Your page gives no price: ${problem}` : seen && "From your page";

function row(item, currency) {
  const { cents, change_cents: change, margin_percent: then, reason } = item.suggestion;
  const move = change ? `${change > 0 ? "+" : "−"}${money(Math.abs(change), currency)}` : "";
  return [
    stacked(itemLink(item), item.sku !== item.name && item.sku),
    stacked(h("strong", money(cents, currency)), change === 0 ? "no change" : move, margin(then)),
    stacked(money(item.own_cents, currency), margin(item.margin_percent)),
    money(item.cost_cents, currency),
    stacked(money(item.cheapest_cents, currency), item.cheapest_shop),
    h("div.reason", stacked(sentence(reason), item.own_problem && ownSource(item))),
  ];
}

export function pricingRule({ catalog: { pricing, currency }, path, edits }) {
  const by = Number(pricing.beat_percent)
    ? `${pricing.beat_percent}%`
    : plainAmount(pricing.beat_cents || null, currency);
  function read({ beat, least }) {
    const name = "What to beat the cheapest by";
    const isShare = beat.includes("%");
    return {
      beat_cents: isShare ? 0 : amountOrZero(beat, currency, name),
      beat_percent: isShare ? percentage(beat, name) : "0",
      least_margin: percentage(least.trim() || "0", "The least margin"),
    };
  }
  async function save(given) {
    const changes = changedFields(pricing, read(given));
    const beats = "beat_cents" in changes || "beat_percent" in changes;
    const { least_margin: _, ...beat } = read(given);
    const { pricing: latest } = await get(path);
    await patch(path, { pricing: { ...latest, ...changes, ...(beats && beat) } });
    toast("Saved.");
    go();
  }
  const text = (name, value) => input(name, { value, disabled: !edits });
  return section(
    "Rule",
    "A suggestion is never under the cost, the least margin or the minimum advertised price.",
    form(
      save,
      h(
        "div.columns",
        field("Beat the cheapest by", text("beat", by), "Such as 0.50 or 2%. Empty to match it."),
        field("Least margin, %", text("least", pricing.least_margin), "Of the suggested price"),
      ),
      edits && h("div.row", submit("Save")),
    ),
  );
}

export async function margins({ path, signal }) {
  const [grid, more] = [h("div.matrix"), h("div.row")];
  const heads = ["Item", ">Suggested", ">Own price", ">Cost", ">Cheapest", "Why"];
  const changed = changeDetector();
  const cursors = [null]; // of the pages up to the one that is shown
  async function load() {
    const cursor = cursors.at(-1);
    const page = await get(`${path}/items`, { cursor, limit: ITEMS_A_PAGE });
    if (cursor !== cursors.at(-1) || !changed(page)) return;
    const rows = page.items.map((item) => row(item, page.currency));
    const scrolled = grid.firstChild?.scrollLeft;
    refill(grid, rows.length ? table("Margins", heads, rows) : h("p.soft", "No items here."));
    grid.firstChild.scrollLeft = scrolled;
    fill(
      more,
      cursor && button("Previous", () => load(cursors.pop())),
      page.next && button("Next", () => load(cursors.push(page.next))),
      download("Download as CSV", withQuery(`${path}/export`, { table: "suggestions" })),
    );
  }
  await load();
  keepFresh(signal, () => 15_000, load);
  const text = "Lowtide changes no shop's prices. Import `cost` and `own url`, or edit an item.";
  return section("Suggested prices", prose(text), grid, more);
}
