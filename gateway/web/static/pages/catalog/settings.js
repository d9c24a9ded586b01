// A catalog's comparison rule, schedule, thresholds and people.

import { Problem, get, patch, request, session } from "../../lib/api.js";
import { go, h } from "../../lib/dom.js";
import { parseDecimal, plainAmount } from "../../lib/format.js";
import {
  changedFields,
  checkbox,
  field,
  form,
  input,
  removal,
  select,
  submit,
} from "../../parts/forms.js";
import { button, entry, section, toast } from "../../parts/ui.js";
import { amount, amountOrZero } from "./words.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const FIELDS = ["price", "stock", "title", "sku", "gtin", "shipping"];

const boxes = (name, legend, values, ticked) =>
  h(
    "fieldset",
    h("legend", legend),
    h(
      "div.row",
      values.map((value) => checkbox(name, value, ticked.includes(value), { value })),
    ),
  );

const lines = (name, rows) =>
  h("textarea", { name, rows: 3, value: rows.map((row) => row.join(" ")).join("\n") });

function split(text, width, example) {
  const rows = text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => line.trim().split(/\s+/));
  const wrong = rows.find((row) => row.length !== width);
  if (wrong) throw new Problem(`"${wrong.join(" ")}" is not a line such as "${example}"`);
  return rows;
}

function readSchedule(data) {
  const [every, until] = ["every", "until"].map((name) => data.get(name).trim() || null);
  const times = data.get("deadline").split(/[\s,;]+/).filter(Boolean).map(timeOfDay);
  if (!times.length && !every) return null;
  if (every && times.length > 1) throw new Problem("Give several times or an interval, not both");
  return {
    deadline: times[0] ?? null,
    more_deadlines: times.slice(1),
    every,
    until: every && until,
    days: data.getAll("days"),
    window: data.get("window"),
  };
}

function timeOfDay(text) {
  if (!/^([01]?\d|2[0-3])(:[0-5]\d){1,2}$/.test(text))
    throw new Problem(`"${text}" is not a time such as 07:00 or 15:30`);
  return text[1] === ":" ? `0${text}` : text;
}

function read({ currency }, data) {
  const [one, all] = [(name) => data.get(name), (name) => data.getAll(name)];
  const fee = (text) => amountOrZero(text, currency, "A shipping fee");
  return {
    name: one("name"),
    time_zone: one("time_zone"),
    max_age: one("max_age"),
    conditions: all("conditions"),
    with_shipping: data.has("with_shipping"),
    continuous: data.has("continuous"),
    shipping_fees: Object.fromEntries(
      split(one("fees"), 2, "shop.example 4.95").map(([shop, text]) => [shop, fee(text)]),
    ),
    rates: split(one("rates"), 3, "GBP 2027-01-04 1.17").map(([code, date, rate]) => ({
      currency: code,
      date,
      rate: parseDecimal(rate, `The rate for ${code}`),
    })),
    bounds: {
      min_cents: amountOrZero(one("min_cents"), currency, "The lowest plausible price") || null,
      max_cents: amount(one("max_cents"), currency, "The highest plausible price"),
      min_percent: Number(one("min_percent")) || null,
      max_percent: Number(one("max_percent")) || null,
    },
    schedule: readSchedule(data),
    thresholds: {
      coverage: Number(one("coverage")),
      completeness: Number(one("completeness")),
      fields: all("fields"),
    },
  };
}

export function settings({ catalog, path, edits }) {
  const { schedule, thresholds, bounds, currency } = catalog;
  const text = (name, value) => input(name, { value, required: true });
  const percent = (name) =>
    input(name, { type: "number", min: 0, max: 100, required: true, value: thresholds[name] });
  const fees = Object.entries(catalog.shipping_fees).map(([shop, cents]) => [
    shop,
    plainAmount(cents, currency),
  ]);
  const between = checkbox("continuous", "Keep fetching between runs", catalog.continuous);
  const onchange = () => (between.control.checked = !made.deadline.value && !made.every.value);
  const times = schedule && [schedule.deadline, ...schedule.more_deadlines].join(", ");
  const bound = (name) =>
    input(name, { inputmode: "decimal", value: plainAmount(bounds[name], currency) });
  const share = (name, min, max) => input(name, { type: "number", min, max, value: bounds[name] });
  async function save(_, element) {
    const now = read(catalog, new FormData(element));
    const [changes, latest] = [changedFields(first, now), await get(path)];
    // These are replaced whole, so what was not changed here is taken as it now stands.
    for (const name of ["schedule", "thresholds", "bounds"].filter((each) => changes[each])) {
      const before = (latest[name] && first[name]) ?? {};
      changes[name] = { ...latest[name], ...changedFields(before, now[name]) };
    }
    // A schedule that is sent alone turns `continuous` off.
    await patch(path, "schedule" in changes ? { ...changes, continuous: now.continuous } : changes);
    toast("Saved.");
    go();
  }
  const comparison = section(
    "Comparison",
    "Other prices are shown, but never ranked or alerted on.",
    h(
      "div.columns",
      field("Name", text("name", catalog.name)),
      field("Greatest age of a price", text("max_age", catalog.max_age), "Such as 36h or 2d"),
    ),
    boxes(
      "conditions",
      "Conditions that qualify",
      ["new", "refurbished", "used"],
      catalog.conditions,
    ),
    h(
      "div.columns",
      field(`Lowest plausible price, ${currency}`, bound("min_cents")),
      field(`Highest plausible price, ${currency}`, bound("max_cents")),
      field("Lowest, as % of own price", share("min_percent", 1, 100), "Such as 40"),
      field("Highest, as % of own price", share("max_percent", 100, 100_000), "Such as 300"),
    ),
    checkbox("with_shipping", "Shipping counts", catalog.with_shipping),
    h(
      "div.columns",
      field("Shipping fees", lines("fees", fees), "Where pages give none: shop.example 4.95"),
      field(
        "Exchange rates",
        lines(
          "rates",
          catalog.rates.map((each) => [each.currency, each.date, each.rate]),
        ),
        `What one unit is worth in ${currency}, from a date: GBP 2027-01-04 1.17`,
      ),
    ),
  );
  const timing = section(
    "Runs",
    "A shop that falls short is quarantined, and its last good prices stand.",
    h(
      "div.columns",
      field(
        "Ready by",
        input("deadline", { value: times, onchange }),
        "Such as 07:00, 15:00. Empty for no schedule",
      ),
      field("And then every", input("every", { value: schedule?.every, onchange }), "Such as 4h"),
      field(
        "Until",
        input("until", { type: "time", value: schedule?.until }),
        "Empty for round the clock",
      ),
      field("Time zone", text("time_zone", catalog.time_zone)),
      field("Earliest start", text("window", schedule?.window ?? "12h"), "Before the deadline"),
    ),
    boxes("days", "Days (every day, if none is ticked)", DAYS, schedule?.days ?? []),
    between,
    h(
      "div.columns",
      field("Least coverage, %", percent("coverage")),
      field("Least completeness, %", percent("completeness")),
    ),
    boxes("fields", "Fields that must be complete", FIELDS, thresholds.fields),
  );
  const made = form(save, comparison, timing, edits && h("div.row", submit("Save")));
  const first = read(catalog, new FormData(made));
  for (const control of made.elements) control.disabled = !edits;
  return made;
}

export function sharing({ catalog, path }) {
  const owns = catalog.role === "owner";
  const share = (user, role) => request("PUT", `${path}/members`, { user, role });
  const line = ([name, role]) =>
    entry(
      name,
      role,
      owns &&
        role !== "owner" &&
        button("Remove", () => share(name, null).then(() => go()), "small"),
    );
  const leave = () => go("/app/catalogs");
  const warning = "Its items, runs, observations and alerts are erased for everyone.";
  const erase = removal(`Delete ${catalog.name}?`, warning, "Delete", path, leave);
  return section(
    "People",
    "Everyone here is told how each run ended.",
    h("ul", Object.entries(catalog.members).map(line)),
    owns &&
      form(
        ({ user, role }) => share(user.trim(), role).then(() => go()),
        h(
          "div.row.filters",
          field("User", input("user", { required: true })),
          field("Role", select("role", { viewer: "Viewer", editor: "Editor" })),
          submit("Share", ""),
        ),
      ),
    h(
      "div.row",
      owns
        ? button("Delete this catalog", erase, "danger")
        : button("Leave this catalog", () => share(session.user, null).then(leave)),
    ),
  );
}
