// The pieces that pages are made of. A `kind` or `tone` is one or more classes, joined by dots.

import { fill, h, markStale, refill, svg } from "../lib/dom.js";
import { ago, moment } from "../lib/format.js";
import { icon } from "./icons.js";

const titled = (level, title, text) => h("div", h(level, title), text && h("p.soft", text));

export const heading = (title, text, ...actions) =>
  h("div.heading.row.between", titled("h1", title, text), h("div.row", actions));

/** A card with a title. */
export const section = (title, text, ...content) =>
  h("section.card.stack", titled("h2", title, text), content);

/** Tones: good, warn, bad, accent, or none. */
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

export function notice(tone, title, ...content) {
  const name = { good: "check", warn: "warning", bad: "warning" }[tone] ?? "info";
  return h(`div.notice.${tone}`, icon(name), h("div", title && h("strong", title), content));
}

/** Text from the server, in which backticks mark code. */
export const prose = (text = "") =>
  text.split("`").map((part, n) => (n % 2 ? h("code", part) : part));

export const when = (time) =>
  h(
    "time.ago",
    { datetime: time, onpointerenter: ({ target }) => (target.title = moment(time)) },
    ago(time),
  );

export function empty(title, text, actions, level = "h2") {
  const picture = svg(
    "svg",
    { viewBox: "0 0 160 72", "aria-hidden": "true" },
    svg("path.goal", { d: "M2 50h156" }),
    svg("path.tide", { d: "M4 18h26V8h22v20h30v-8h20v18h22v22h20" }),
    svg("circle", { cx: 146, cy: 60, r: 5 }),
  );
  return h("div.empty.stack", picture, h(level, title), h("p.soft", text), h("div.row", actions));
}

export const emptyCard = (...parts) => h("div.card", empty(...parts));

export function toast(content, tone = "") {
  const toasts = document.getElementById("toasts");
  const shown = h(`div.toast.${tone}`, content);
  fill(toasts, [...toasts.children].slice(-2), shown);
  setTimeout(() => shown.remove(), tone ? 9000 : 5000);
}

/** Runs an action with its control marked busy, and reports its failure. */
export async function attempt(control, action, report = (text) => toast(text, "bad")) {
  if (control.ariaBusy) return;
  control.ariaBusy = true;
  try {
    await action();
  } catch (error) {
    if (error.status === undefined) console.error(error);
    if ([404, 409].includes(error.status)) markStale();
    report(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

/** Kinds: primary, quiet, danger, small. */
export function button(label, action, kind = "") {
  const onclick = () => attempt(made, action);
  const made = h(`button.button.${kind}`, { type: "button", onclick }, label);
  return made;
}

export const iconButton = (name, label, action) =>
  Object.assign(button(icon(name), action, "quiet.square"), { title: label, ariaLabel: label });

export const link = (label, href, kind = "") => h(`a.button.${kind}`, { href }, label);

export const download = (label, href, kind = "") =>
  h(`a.button.${kind}`, { href, download: true }, icon("download"), label);

/** A link to another site, which is not told where the visitor came from. */
export function outside(label, url, kind = "") {
  const href = /^https?:\/\//i.test(url) ? url : null;
  return h(`a.${kind}`, { href, target: "_blank", rel: "noopener noreferrer" }, label, icon("out"));
}

/** `columns` are headings; one that starts with ">" is set right, and "" is for buttons. */
export function table(label, columns, rows) {
  const side = (n) => (/^>|^$/.test(columns[n]) ? ".right" : "");
  const names = columns.map((name) => name.replace(/^>/, ""));
  const head = names.map((name, n) => h(`th${side(n)}`, name || h("span.unseen", "Actions")));
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell, n) => h(`td${side(n)}`, cell)),
    ),
  );
  const attributes = { tabindex: 0, role: "group", "aria-label": label };
  return h("div.scroller", attributes, h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** One line of a list of things that can be managed. */
export const entry = (title, detail, ...actions) =>
  h(
    "li.entry.row",
    h("div", h("div.row.strong", title), h("div.soft.small", detail)),
    h("div.row", actions),
  );

export const tile = (label, value, detail) =>
  h(
    "div.tile",
    h("div.soft.small", label),
    h("div.figure", value),
    detail && h("div.soft.small", detail),
  );

/** A part of a page that draws itself again when `draw` calls the function that it is given. */
export async function live(draw) {
  const holder = h("div.contents");
  let latest = 0;
  async function refresh() {
    const own = ++latest;
    const drawn = await draw(refresh);
    // A slow answer must not replace a newer one.
    return own === latest ? refill(holder, drawn) : holder;
  }
  return refresh();
}

/** Tabs that are links. `choices` maps an address to its label. */
export function tabs(label, choices, current) {
  const links = Object.entries(choices).map(([href, text]) =>
    h("a", { href, "aria-current": href === current && "page" }, text),
  );
  return h("nav.tabs", { "aria-label": label }, links);
}
