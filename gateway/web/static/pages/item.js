// One item: where it is cheapest, why each listing counts, and alerts on it.

import { get, patch } from "../lib/api.js";
import { changeDetector, fill, go, h, keepFresh, refill } from "../lib/dom.js";
import { day, money, number, plainAmount, sentence } from "../lib/format.js";
import { alertOptions } from "../parts/alert-options.js";
import {
  editDialog,
  field,
  form,
  formDialog,
  input,
  removal,
  select,
  submit,
} from "../parts/forms.js";
import { saveAlert } from "../parts/rule-form.js";
import {
  badge,
  button,
  entry,
  heading,
  link,
  outside,
  section,
  table,
  tile,
} from "../parts/ui.js";
import { margin, ownSource } from "./catalog/margins.js";
import { age, amount, conversion, decide, price } from "./catalog/words.js";

const TEXTS = {
  title: "Title",
  brand: "Brand",
  model: "Model",
  size: "Size",
  colour: "Colour",
  gtin: "GTIN",
  mpn: "Part number",
  category: "Category",
};
const PRICES = {
  own_cents: "Own price",
  cost_cents: "Cost",
  map_cents: "Minimum advertised price",
};
const STATES = {
  exact: ["Exact", "good"],
  deterministic: ["Matched", "good"],
  review: ["To review", "warn"],
  unmatched: ["Not matched", ""],
};

async function edit(path) {
  const { item: latest, currency } = await get(path);
  const item = { ...latest, own_cents: latest.own_given_cents };
  const whole = (name, max) => input(name, { type: "number", min: 1, max, value: item[name] });
  const fields = h(
    "div.columns",
    Object.entries(TEXTS).map(([name, label]) => field(label, input(name, { value: item[name] }))),
    field("Pack of", whole("pack", 99_999)),
    field("Priority", whole("priority", 9), "1 is fetched first"),
    Object.entries(PRICES).map(([name, label]) =>
      field(label, input(name, { inputmode: "decimal", value: plainAmount(item[name], currency) })),
    ),
    field(
      "Own link",
      input("own_url", { type: "url", value: item.own_url }),
      "Its price stands in for the own price",
    ),
  );
  function read(given) {
    const prices = Object.entries(PRICES).map(([name, label]) => [
      name,
      amount(given[name], currency, label),
    ]);
    const counts = { pack: Number(given.pack) || null, priority: Number(given.priority) || 5 };
    return { ...given, ...Object.fromEntries(prices), ...counts };
  }
  editDialog("Edit the item", fields, read, (changes) => patch(path, changes).then(() => go()));
}

async function setAlert(item, currency) {
  const rules = {
    cheapest: "The cheapest anywhere reaches a target",
    ...(item.own_cents && { undercut: "A rival undercuts my price" }),
    ...(item.map_cents && { under_map: "A shop is below my minimum advertised price" }),
  };
  const asks = {
    cheapest: field(
      `Target, ${currency}`,
      input("target", { inputmode: "decimal", required: true }),
    ),
    undercut: field("By at least, %", input("percent", { type: "number", step: "any", value: 5 })),
  };
  const asked = h("div.contents", asks.cheapest);
  const onchange = ({ target }) => fill(asked, asks[target.value]);
  const options = await alertOptions();
  const fields = [
    field("Tell me when", select("rule", rules, null, { onchange })),
    asked,
    options.element,
  ];
  formDialog("New alert", fields, "Set the alert", async ({ rule, target, percent }) => {
    const level = {
      target_cents: target && amount(target, currency, "The target"),
      percent: percent && Number(percent),
    };
    await saveAlert({ rule, ...level, ...options.read() }, `/items/${item.item_id}/alerts`);
  });
}

function line(item, listing, currency, edits, refresh) {
  const { shop, url, state, observed_at: seen, excluded, missed, unit_cents: each } = listing;
  const act = (label, decision) =>
    button(label, () => decide(item, url, decision, refresh), "small");
  const perUnit = each && (listing.unit !== "piece" || each !== listing.compared_cents);
  const facts = [
    seen && age(listing),
    perUnit && `${money(each, currency)} per ${listing.unit}`,
    conversion(listing),
    excluded && `not ranked: ${excluded}`,
    missed && `last try: ${missed}`,
  ];
  return entry(
    [
      seen && price(listing, currency),
      outside(shop, url),
      listing.rank === 1 && badge("Cheapest", "accent"),
      seen && badge(...STATES[state]),
    ],
    [
      h("div", sentence(facts.filter(Boolean).join(" · "))),
      seen && h("div", `${listing.evidence.title ?? url}: ${listing.reason}`),
    ],
    edits && [
      STATES[state][1] === "good"
        ? act("Not the same", "rejected")
        : seen && act("Same item", "confirmed"),
      act("Remove", "removed"),
    ],
  );
}

function prices({ item, currency }, edits, refresh) {
  const listings = item.listings.toSorted((a, b) => (a.rank ?? 1e3) - (b.rank ?? 1e3));
  const gap = `${money(Math.abs(item.gap_cents), currency)} ${item.gap_cents > 0 ? "above" : "below"} the cheapest`;
  return [
    h(
      "div.tiles",
      tile("Cheapest in stock", money(item.cheapest_cents, currency), item.cheapest_shop),
      (item.own_cents || item.own_url) &&
        tile("Own price", money(item.own_cents, currency), [
          item.position && h("div", gap),
          item.own_url && h("div", outside(ownSource(item), item.own_url)),
        ]),
      item.cost_cents && tile("Cost", money(item.cost_cents, currency), margin(item.margin_percent)),
      item.own_cents &&
        item.suggestion.cents &&
        tile("Suggested", money(item.suggestion.cents, currency), sentence(item.suggestion.reason)),
      item.position && tile("Position", `#${number(item.position)}`, "1 is the cheapest"),
      item.map_cents &&
        tile(
          PRICES.map_cents,
          money(item.map_cents, currency),
          item.under_map.length > 0 && `Broken by ${item.under_map.join(", ")}`,
        ),
    ),
    listings.length > 0 &&
      section(
        "Shops",
        null,
        h(
          "ul",
          listings.map((each) => line(item, each, currency, edits, refresh)),
        ),
      ),
  ];
}

function earlier({ earlier_mappings: mappings, earlier_editions: editions, currency }) {
  const mapped = mappings.map(({ url, mapping, since, until }) => [
    `${day(since)} to ${day(until)}`,
    h("span.long", url),
    `${STATES[mapping.state][0]}: ${mapping.reason}`,
  ]);
  const edited = editions.map((old) => [
    old.edition,
    old.name,
    old.gtin,
    money(old.own_cents, currency),
    old.listings.length,
  ]);
  return (
    mapped.length + edited.length > 0 &&
    h(
      "details.card",
      h("summary", "Earlier editions and mappings"),
      edited.length > 0 &&
        table("Editions", ["Edition", "Name", "GTIN", ">Own price", ">Links"], edited),
      mapped.length > 0 && table("Mappings", ["In effect", "Link", "Mapping"], mapped),
    )
  );
}

export default async function itemPage({ params, signal }) {
  const path = `/items/${params.id}`;
  const detail = await get(path);
  const { item, currency } = detail;
  const home = `/catalogs/${detail.catalog_id}`;
  const catalog = await get(home);
  const [edits, shown] = [catalog.role !== "viewer", h("div.contents")];
  const changed = changeDetector();
  function draw(latest) {
    if (changed(latest)) refill(shown, prices(latest, edits, refresh), earlier(latest));
  }
  const refresh = async () => draw(await get(path));
  draw(detail);
  keepFresh(signal, () => 2000, refresh);
  const warning = "Its observations are kept.";
  const erase = removal(`Delete ${item.name}?`, warning, "Delete", path, () => go(`/app${home}`));
  const add = form(
    async ({ url }, element) => {
      await decide(item, url, "confirmed", refresh);
      element.reset();
    },
    h(
      "div.joined",
      field("Its link at another shop", input("url", { type: "url", required: true })),
      submit("Add", ""),
    ),
  );
  const about = [
    item.sku !== item.name && item.sku,
    item.brand,
    item.size,
    item.pack && `pack of ${item.pack}`,
  ];
  return h(
    "div.page",
    heading(
      item.name,
      about.filter(Boolean).join(" · "),
      link(`← ${catalog.name}`, `/app${home}`),
      edits && [button("Edit", () => edit(path)), button("Delete", erase)],
      button("New alert", () => setAlert(item, currency), "primary"),
    ),
    shown,
    edits && h("section.card", add),
  );
}
