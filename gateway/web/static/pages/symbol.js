// One symbol: its quote and history, and the visitor's rules on it.

import { get, post, session } from "../lib/api.js";
import { changeDetector, go, h, keepFresh } from "../lib/dom.js";
import { moment, number, sentence } from "../lib/format.js";
import { alertButtons } from "../parts/alert-buttons.js";
import { stateBadge } from "../parts/alert-words.js";
import {
  badge,
  button,
  entry,
  heading,
  link,
  live,
  notice,
  section,
  tile,
  when,
} from "../parts/ui.js";
import { symbolChart } from "./symbol/chart.js";
import { editSymbol, loadBars } from "./symbol/managing.js";
import { amount } from "./symbol/words.js";

function splitButtons(path, split) {
  const record = () => post(`${path}/splits`, { new: split.new, old: split.old }).then(() => go());
  const release = () => post(`${path}/release`).then(() => go());
  return h(
    "div.row",
    button(`Record a ${split.new}-for-${split.old} split`, record),
    button("The move is real", release),
  );
}

function ownAlerts(alerts, refresh) {
  const line = (alert) =>
    entry(
      [`${alert.title} ${alert.wording}`, stateBadge(alert)],
      [
        alert.facts.current && `Now ${alert.facts.current}`,
        alert.fired_at && `last fired ${moment(alert.fired_at)}`,
        alert.problem,
        alert.note,
      ]
        .filter(Boolean)
        .join(" · "),
      alertButtons(alert, refresh),
    );
  const none = h("p.soft", "You have none on this symbol.");
  return section("Your alerts", null, alerts.length ? h("ul", alerts.map(line)) : none);
}

export default function symbol({ params, signal }) {
  const path = `/symbols/${params.symbol}`;
  const [changed, choices] = [changeDetector(), new Map()];
  const read = () => Promise.all([get(path), get(`${path}/summary`)]);
  let redraw;
  keepFresh(
    signal,
    () => 10_000,
    async () => changed(await read(), { peek: true }) && redraw(),
  );
  return live(async (refresh) => {
    redraw = refresh;
    const [found, summary] = await read();
    changed([found, summary]);
    const history = await symbolChart(path, found, summary, choices, refresh);
    return h("div.page", top(path, found, refresh), history, ownAlerts(summary.alerts, refresh));
  });
}

const top = (path, found, refresh) => [
  heading(
    found.symbol,
    [found.name && `${found.name} · `, h("a", { href: "/app/symbols" }, "All symbols")],
    badge(found.trading ? "Trading" : "Closed", found.trading ? "good" : ""),
    session.admin && [
      button("Edit", () => editSymbol(found, refresh)),
      button("Load bars", () => loadBars(path, refresh)),
    ],
    link("Add an alert", `/app/add/quote?symbol=${encodeURIComponent(found.symbol)}`, "primary"),
  ),
  found.problem &&
    notice(
      "warn",
      null,
      h("p", sentence(found.problem)),
      session.admin && found.suspected_split && splitButtons(path, found.suspected_split),
    ),
  h(
    "div.tiles",
    tile("Price", amount(found.price, found), found.quoted_at && when(found.quoted_at)),
    tile("Open", amount(found.open, found)),
    tile("Previous close", amount(found.previous_close, found)),
    tile("Daily bars", number(found.bars)),
  ),
];
