// The alerts that the person has on a page, each of which can be edited, paused or removed.

import { h } from "./app/lib/dom.js";
import { digits, money, plainAmount } from "./app/lib/format.js";

const LIVE = ["armed", "cooling", "fired", "pending"];

export const liveAlerts = ({ summary, elsewhere }) =>
  [...summary.alerts, ...elsewhere.alerts].filter(({ state }) => LIVE.includes(state));

function words(alert) {
  const when = alert.wording.replace(/{(\w+_cents)}/g, (_, field) => money(alert[field], alert.currency));
  return `Alert ${alert.paused ? "paused" : alert.state === "fired" ? "sent" : "set"}: ${when}`;
}

/** A field for the rule's number, and how to read it. Null if the rule has none to change here. */
function editor({ rule, currency, target_cents: cents, percent }) {
  if (rule === "change") {
    const field = h("input", { type: "number", min: 0, step: "any", value: percent, "aria-label": "By at least, %" });
    return [field, () => ({ percent: field.valueAsNumber || 0 })];
  }
  if (!currency || !["below", "above", "in_stock"].includes(rule)) return null;
  const step = plainAmount(1, currency);
  const limits = { type: "number", required: true, min: step, step };
  const field = h("input", { ...limits, value: plainAmount(cents, currency), "aria-label": `Target, in ${currency}` });
  return [field, () => ({ target_cents: Math.round(field.valueAsNumber * 10 ** digits(currency)) })];
}

/** `change(type, fields)` asks the server and draws the panel again; `resize` fits it. */
export function alertLine(alert, change, resize) {
  const { alert_id, paused } = alert;
  const edit = (changes) => change("editAlert", { changes: { alert_id, ...changes } });
  const link = (label, onclick) => h("button.link", { type: "button", onclick }, label);
  const [field, read] = editor(alert) ?? [];
  const swap = (from, to) => {
    from.replaceWith(to);
    to.querySelector("input, button").focus();
    resize();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    edit(read());
  };
  const form = h("form.row", { onsubmit }, field, h("button.main", "Save"), link("Cancel", () => swap(form, line)));
  const line = h(
    "div.note.set",
    { role: "group", "aria-label": words(alert) },
    h("span", words(alert)),
    field && link("Edit", () => swap(line, form)),
    link(paused ? "Resume" : "Pause", () => edit({ paused: !paused })),
    link("Remove", () => change("deleteAlert", { alert_id })),
  );
  return line;
}
