// A rule on a share's or a coin's price, or on one of its indicators.

import { get, session } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import { parseDecimal } from "../lib/format.js";
import { alertOptions } from "../parts/alert-options.js";
import { field, form, input, select, submit } from "../parts/forms.js";
import { saveAlert } from "../parts/rule-form.js";
import { empty, link } from "../parts/ui.js";
import { waysToAdd } from "../parts/ways-to-add.js";

// Each metric: its name, what its value is, and its usual period if it has one.
const METRICS = {
  price: ["Price", "Price"],
  open: ["Opening price", "Price"],
  change: ["Change since the last close", "Percent"],
  sma: ["Simple moving average", "Price", 50],
  ema: ["Exponential moving average", "Price", 20],
  rsi: ["Relative strength index", "RSI, 0 to 100", 14],
  price_vs_sma: ["Price against its simple average", "Percent", 200],
  price_vs_ema: ["Price against its exponential average", "Percent", 20],
};

async function quoteForm(symbols, given) {
  const options = await alertOptions();
  const known = h("datalist", { id: "symbols" });
  const latest = h("span", "Such as ", symbols[0].symbol);
  const symbol = input("symbol", {
    list: "symbols",
    required: true,
    value: given,
    autocapitalize: "characters",
    oninput: search,
  });
  const period = input("period", { type: "number", min: 1, required: true });
  const metric = select(
    "metric",
    Object.entries(METRICS).map(([name, [label]]) => [name, label]),
    "price",
    { onchange: adapt },
  );
  const periodField = field("Days", period);
  const unit = h("span");

  function list(found) {
    fill(
      known,
      found.map((each) => h("option", { value: each.symbol }, each.name)),
    );
    const exact = found.find((each) => each.symbol === symbol.value.trim().toUpperCase());
    if (exact)
      fill(
        latest,
        [exact.name, exact.price && `Now ${exact.price} ${exact.currency ?? ""}`]
          .filter(Boolean)
          .join(" · "),
      );
  }

  function search() {
    get("/symbols", { q: symbol.value, limit: 20 }).then(
      (page) => list(page.symbols),
      () => {},
    );
  }

  function adapt() {
    const [, value, days] = METRICS[metric.value];
    period.value = days ?? "";
    period.disabled = periodField.hidden = !days;
    fill(unit, value);
  }

  async function save(fields) {
    const value = parseDecimal(fields.value, "The level");
    const rule = {
      symbol: fields.symbol,
      metric: fields.metric,
      comparator: fields.comparator,
      value,
    };
    await saveAlert({ ...rule, period: Number(fields.period) || null, ...options.read() });
    go("/app/");
  }

  list(symbols);
  adapt();
  return form(
    save,
    field("Symbol", symbol, latest),
    known,
    h("div.columns", field("Tell me when its", metric), periodField),
    h(
      "div.columns",
      field("Is", select("comparator", { below: "Below", above: "Above", equal: "Equal to" })),
      field(unit, input("value", { required: true })),
    ),
    options.element,
    h("div.row", submit("Save alert")),
  );
}

export default async function quote({ query }) {
  const { symbols } = await get("/symbols", { limit: 20 });
  const none = () =>
    empty(
      "No symbols yet",
      "An admin adds symbols, and the feed that quotes them.",
      session.admin && link("Go to Quotes", "/app/symbols"),
    );
  return h(
    "div.page.narrow",
    waysToAdd("Add an alert", "Watch a share or a coin by its price, its averages or its RSI."),
    h("section.card", symbols.length ? await quoteForm(symbols, query.get("symbol")) : none()),
  );
}
