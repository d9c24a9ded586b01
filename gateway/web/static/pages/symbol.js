// One symbol's quote and history.

import { get, post, session } from "../lib/api.js";
import { changeDetector, go, h, keepFresh } from "../lib/dom.js";
import { number, sentence } from "../lib/format.js";
import { chosenRange, historyCard } from "../parts/history-card.js";
import { badge, button, heading, link, live, notice, tile, when } from "../parts/ui.js";

const UNIT = 1e8;

// The chart counts in whole units, as the server does.
const units = (text) => (text == null ? null : Math.round(text * UNIT));

function splitButtons(path, split) {
  const record = () => post(`${path}/splits`, { new: split.new, old: split.old }).then(() => go());
  const release = () => post(`${path}/release`).then(() => go());
  return h(
    "div.row",
    button(`Record a ${split.new}-for-${split.old} split`, record),
    button("The move is real", release),
  );
}

export default function symbol({ params, signal }) {
  const path = `/symbols/${params.symbol}`;
  const changed = changeDetector();
  let redraw;
  keepFresh(
    signal,
    () => 10_000,
    async () => changed(await get(path), { peek: true }) && redraw(),
  );
  return live((refresh) => {
    redraw = refresh;
    return draw(params, path, changed);
  });
}

async function draw(params, path, changed) {
  const load = async (range) => {
    const history = await get(`${path}/history`, { range });
    const row = (each) => ({
      ...each,
      cents: units(each.price),
      low_cents: units(each.low),
      high_cents: units(each.high),
    });
    return { ...history, segments: history.segments.map(row) };
  };
  const [found, history] = await Promise.all([get(path), load(chosenRange())]);
  changed(found);
  const amount = (text) =>
    text == null ? "–" : `${number(Number(text), 8)} ${found.currency ?? ""}`;
  return h(
    "div.page",
    heading(
      found.symbol,
      found.name,
      badge(found.trading ? "Trading" : "Closed", found.trading ? "good" : ""),
      link("Add an alert", `/app/add/quote?symbol=${params.symbol}`, "primary"),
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
      tile("Price", amount(found.price), found.quoted_at && when(found.quoted_at)),
      tile("Open", amount(found.open)),
      tile("Previous close", amount(found.previous_close)),
    ),
    historyCard(history, load, { format: (value) => number(value / UNIT, 8) }),
  );
}
