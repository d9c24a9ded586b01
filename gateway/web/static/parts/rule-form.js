// Choosing a rule for a product, with the exact amount at which it will fire.

import { Problem, get, patch, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { money, parseAmount, parseDecimal, percent, plainAmount } from "../lib/format.js";
import { alertOptions } from "./alert-options.js";
import { ended, nameOf, ruleWords } from "./alert-words.js";
import { changedFields, checkbox, field, formDialog, input, segmented, select } from "./forms.js";
import { button, notice, toast } from "./ui.js";

const KINDS = {
  below: "Drops to",
  percent: "Drops by",
  low: "New low",
  in_stock: "Back in stock",
  above: "Rises",
  change: "Changes",
  sold_out: "Sells out",
};
const DIRECTIONS = { down: "Any drop", up: "Any rise", any: "Any change" };

const LADDER =
  "A ladder: a day after firing, or after the rest chosen here, it fires again at 5% under the " +
  "last price that it told you, and so on down. It returns to your target once the price recovers.";

/** Rounded down as the server does, so that the drop is never smaller than was asked for. */
const percentOff = (cents, share) =>
  Number((BigInt(cents) * BigInt(10_000 - Math.round(share * 100))) / 10_000n);

const readPercent = ({ value }) => Number(value.replace(",", ".").replace("%", ""));

/** For each kind: its fields, and `plan`, which gives the terms and says what they come to. */
function kindsFor(product, figures, alert, typed, changed) {
  const { currency } = product;
  const now = product.confirmed_cents ?? product.current_cents;
  const buyable = product.availability !== "out_of_stock";
  const strong = (cents) => h("strong", (currency ? money : plainAmount)(cents, currency));
  const already = " It is there already, so you will be told at once.";
  const amount = (rule, usual) => {
    const value = plainAmount(alert?.rule === rule ? alert.target_cents : usual, currency);
    return input(rule, { inputmode: "decimal", value: typed.get(rule) ?? value });
  };
  const inCurrency = (label) => (currency ? `${label}, ${currency}` : label);
  const cents = (control) => parseAmount(control.value, currency);
  const target = amount("below", now && percentOff(now, 10));
  const [ceiling, cap] = [amount("above", now), amount("in_stock", null)];
  const share = input("percent", { inputmode: "decimal", value: typed.get("percent") ?? "10" });
  const direction = select(
    "direction",
    DIRECTIONS,
    typed.get("direction") ?? alert?.direction ?? "down",
  );
  const least = input("least", {
    inputmode: "decimal",
    value: typed.get("least") ?? alert?.percent,
  });
  const periods = new Map([
    ["30", "30 days"],
    ["90", "90 days"],
    ["", "All time"],
  ]);
  if (alert?.days) periods.set(String(alert.days), `${alert.days} days`);
  const period = select(
    "days",
    [...periods],
    typed.get("days") ?? (alert?.rule === "low" ? String(alert.days ?? "") : "90"),
  );
  const suggest = (label, value) => {
    const take = () => {
      typed.delete("below");
      changed((target.value = plainAmount(value, currency)));
    };
    return button(label, take, "small");
  };

  function below(level) {
    if (!level) return null;
    const gap =
      now > level
        ? `, ${percent(now - level, now)} under today's price.`
        : `.${now && buyable ? already : ""}`;
    return [{ rule: "below", target_cents: level }, ["Fires at ", strong(level), " or less", gap]];
  }

  return {
    below: {
      fields: [
        field(inCurrency("Target price"), target),
        now &&
          h(
            "div.row",
            [5, 10, 20].map((n) => suggest(`−${n}%`, percentOff(now, n))),
            product.low_cents < now &&
              product.low_cents &&
              suggest("Lowest seen", product.low_cents),
          ),
      ],
      plan: () => below(cents(target)),
    },
    percent: {
      fields: field("Drop, %", share),
      plan() {
        const value = readPercent(share);
        if (!(value > 0 && value < 100)) return null;
        if (now) return below(percentOff(now, value));
        return [{ rule: "below", drop_percent: value }, `Fires ${value}% under its first price.`];
      },
    },
    low: {
      fields: field("Lowest in", period),
      plan() {
        const days = Number(period.value) || null;
        const low = figures.find((each) => each.days === days)?.low_cents;
        const words = low
          ? ["As things stand, it fires below ", strong(low), "."]
          : "Fires below the lowest price of that time.";
        return [{ rule: "low", days }, words];
      },
    },
    in_stock: {
      fields: field(inCurrency("At no more than (optional)"), cap),
      plan() {
        const limit = cents(cap);
        if (cap.value.trim() && !limit) return null;
        const met = buyable && now && !(limit && now > limit);
        return [
          { rule: "in_stock", target_cents: limit },
          [
            "Fires when it can be bought",
            limit && [" for ", strong(limit), " or less"],
            ".",
            met && already,
          ],
        ];
      },
    },
    change: {
      fields: [field("Which way", direction), field("By at least, % (optional)", least)],
      plan() {
        const value = readPercent(least);
        if (!(value >= 0 && value < 100)) return null;
        const move = DIRECTIONS[direction.value].replace("Any", "every");
        return [
          { rule: "change", direction: direction.value, percent: value || null },
          value
            ? `Fires on ${move} of ${value}% or more. Small steps add up.`
            : `Fires on ${move}.`,
        ];
      },
    },
    sold_out: {
      fields: [],
      plan: () => [{ rule: "sold_out" }, ["Fires when it sells out.", !buyable && already]],
    },
    above: {
      fields: field(inCurrency("Above"), ceiling),
      plan() {
        const level = cents(ceiling);
        return (
          level && [
            { rule: "above", target_cents: level },
            ["Fires above ", strong(level), ".", buyable && now > level && already],
          ]
        );
      },
    },
  };
}

function ladderField(alert) {
  const label = "After firing, also tell me of further drops";
  const box = checkbox("further", label, alert?.further_drops);
  return Object.assign(h("div", box, h("p.soft.small", LADDER)), { control: box.control });
}

/**
 * The fields for a new alert on a product or for a change to `alert`, and `read` for the terms.
 * `draft` holds what has been typed, for the form of another variant to start from.
 */
export async function ruleFields(product, alert, draft = {}) {
  const further = (draft.further ??= ladderField(alert));
  const typed = (draft.typed ??= new Map());
  const [{ figures, alerts }, options] = await Promise.all([
    get(`/products/${product.product_id}/summary`),
    draft.options ?? alertOptions(alert, further, !product.private),
  ]);
  draft.options = options;
  if (alert?.further_drops) options.element.open = true;
  const others = alerts.filter((each) => !ended(each) && each.alert_id !== alert?.alert_id);
  const existing =
    others.length > 0 &&
    notice("", "You already watch this", h("p", others.map(ruleWords).join(" · ")));
  const [fields, outcome] = [h("div.rule-fields.row"), h("p.outcome", { "aria-live": "polite" })];
  const kinds = kindsFor(product, figures, alert, typed, explain);
  let kind;

  function explain() {
    const amount = `an amount${product.currency ? ` in ${product.currency}` : ""}, such as 64.99`;
    const wanted = ["percent", "change"].includes(kind) ? "a percentage under 100" : amount;
    fill(outcome, kinds[kind].plan()?.[1] ?? `Enter ${wanted}.`);
  }

  function choose(chosen) {
    kind = chosen;
    further.hidden = !["below", "percent"].includes(kind);
    fill(fields, kinds[kind].fields);
    explain();
  }

  function terms() {
    const plan = kinds[kind].plan();
    if (!plan) throw new Problem(outcome.textContent);
    const { target_cents: cents, ...rest } = plan[0];
    // Minor units mean nothing until the shop's currency is known.
    const given = product.currency || !cents ? plan[0] : { ...rest, target: plainAmount(cents) };
    return { ...given, further_drops: !further.hidden && further.control.checked };
  }

  function oninput({ target }) {
    typed.set(target.name, target.value);
    explain();
  }

  const usual = product.availability === "out_of_stock" ? "in_stock" : "below";
  choose(typed.get("kind") ?? alert?.rule ?? usual);
  // A rule that is sent starts afresh, so one that was left alone is not sent.
  const before = alert && kinds[kind].plan() && JSON.stringify(terms());
  const choices = segmented("kind", "Tell me when it", KINDS, kind, choose, "chips");
  return {
    element: h("div.stack", { oninput }, existing, choices, fields, outcome, options.element),
    read: () => ({ ...(JSON.stringify(terms()) !== before && terms()), ...options.read() }),
  };
}

/** Saving the same alert again is harmless, and says so. */
export async function saveAlert(terms, path = "/alerts") {
  const { existing } = await post(path, terms);
  toast(existing ? "You already have this alert." : "Alert saved.");
}

export async function addAlert(product, refresh) {
  const { element, read } = await ruleFields(product);
  const save = () => saveAlert({ product_id: product.product_id, ...read() }).then(refresh);
  formDialog("Tell me when it…", element, "Save alert", save);
}

/** The level of a rule on a symbol, above its options. */
async function levelFields(alert) {
  const { comparator, value, metric, current } = alert.facts;
  const options = await alertOptions(alert);
  const side = select(
    "comparator",
    { below: "Below", above: "Above", equal: "Equal to" },
    comparator,
  );
  const level = input("value", { required: true, value });
  const label =
    metric === "change" || metric.startsWith("price_vs") ? "Level, in percent" : "Level";
  const fields = h(
    "div.columns",
    field("Is", side),
    field(label, level, current && `Now ${current}`),
  );
  const rule = () => ({ comparator: side.value, value: parseDecimal(level.value, "The level") });
  return {
    element: h("div.stack", fields, options.element),
    read: () => ({ ...changedFields({ comparator, value }, rule()), ...options.read() }),
  };
}

export async function editAlert({ alert_id: id }, refresh) {
  const alert = await get(`/alerts/${id}`); // the row may be older than a change made elsewhere
  const product = alert.product_id && (await get(`/products/${alert.product_id}`));
  const { element, read } = await (product?.currency
    ? ruleFields(product, alert)
    : (alert.facts?.symbol ? levelFields : alertOptions)(alert));
  if (element.matches("details")) element.open = true;
  formDialog(nameOf(alert), element, "Save", () =>
    patch(`/alerts/${alert.alert_id}`, read()).then(refresh),
  );
}
