// A catalog's comparison rule, schedule, thresholds and people.

import { Problem, patch, request, session } from "../../lib/api.js";
import { go, h } from "../../lib/dom.js";
import { plainAmount } from "../../lib/format.js";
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
import { amount } from "./words.js";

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

function read({ currency, schedule }, data) {
  const [one, all] = [(name) => data.get(name), (name) => data.getAll(name)];
  const fee = (text) => (Number(text) === 0 ? 0 : amount(text, currency, "A shipping fee"));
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
      rate,
    })),
    schedule: one("deadline")
      ? { ...schedule, deadline: one("deadline"), days: all("days"), window: one("window") }
      : null,
    thresholds: {
      coverage: Number(one("coverage")),
      completeness: Number(one("completeness")),
      fields: all("fields"),
    },
  };
}

export function settings({ catalog, path, edits }) {
  const { schedule, thresholds, currency } = catalog;
  const text = (name, value) => input(name, { value, required: true });
  const percent = (name) =>
    input(name, { type: "number", min: 0, max: 100, required: true, value: thresholds[name] });
  const fees = Object.entries(catalog.shipping_fees).map(([shop, cents]) => [
    shop,
    plainAmount(cents, currency),
  ]);
  const between = checkbox("continuous", "Keep fetching between runs", catalog.continuous);
  const onchange = ({ target }) => (between.control.checked = !target.value);
  async function save(_, element) {
    const now = read(catalog, new FormData(element));
    const changes = changedFields(first, now);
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
        input("deadline", { type: "time", value: schedule?.deadline, onchange }),
        "Empty for no schedule",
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
