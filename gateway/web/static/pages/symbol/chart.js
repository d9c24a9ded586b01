// A symbol's prices with averages over them and the RSI below, and where the rules stand on each.

import { chart } from "../../charts/chart.js";
import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { ended } from "../../parts/alert-words.js";
import { checkbox } from "../../parts/forms.js";
import { chosenRange, historyCard } from "../../parts/history-card.js";

const UNIT = 1e8;
const USUAL = ["sma:50", "sma:200", "ema:20", "rsi:14"];
const SHOWN_MAX = 8;
const LOOK = { targetName: "Level", labelLength: 7 };

// The chart counts in whole units, as the server does.
const units = (text) => (text == null ? null : Math.round(text * UNIT));
const nameOf = (series) => series.toUpperCase().replace(/:(\d+)/, "($1)");
const isRsi = (series) => series.startsWith("rsi");
const indicatorOf = ({ metric, period }) => period && `${metric.slice(-3)}:${period}`;
const levels = (rules) => [...new Set(rules.map(({ value }) => units(value)))];

/** An indicator has more decimals than anyone reads. */
const short = (value) => Number((value / UNIT).toPrecision(Math.max(String(value).length - 6, 4)));
const segmentsOf = (points, factor = 1) =>
  points.map((each) => ({ ...each, cents: units(short(Math.round(units(each.value) * factor))) }));
const format = (value) => number(value / UNIT, 8);

async function load(path, range, shown, rules) {
  const wanted = shown.slice(0, SHOWN_MAX).join();
  const [history, { series = {} }] = await Promise.all([
    get(`${path}/history`, { range }),
    wanted ? get(`${path}/indicators`, { range, series: wanted }) : {},
  ]);
  const segments = history.segments.map((each) => ({
    ...each,
    cents: units(each.price),
    low_cents: units(each.low),
    high_cents: units(each.high),
  }));
  const line = (name, points, factor) => ({
    shop: name,
    segments: segmentsOf(
      points.filter((each) => Date.parse(each.to) >= Date.parse(segments[0]?.from)),
      factor,
    ),
  });
  const averages = Object.keys(series).filter((name) => !isRsi(name));
  // A rule on the price against its average has a level that moves with that average.
  const bands = rules
    .filter(
      (rule) =>
        rule.metric.startsWith("price_vs") && Number(rule.value) && series[indicatorOf(rule)],
    )
    .map((rule) => {
      const name = `${nameOf(indicatorOf(rule))} ${rule.value > 0 ? "+" : ""}${rule.value}%`;
      return line(name, series[indicatorOf(rule)], 1 + rule.value / 100);
    });
  const others = [...averages.map((name) => line(nameOf(name), series[name])), ...bands];
  return { ...history, segments, others, series };
}

function below({ series, segments }, rules, firings) {
  return Object.entries(series).map(([name, points]) => {
    if (!points.length) return h("p.soft.small", `${nameOf(name)} needs more daily bars.`);
    if (!isRsi(name)) return null;
    const options = {
      ...LOOK,
      format,
      name: nameOf(name),
      since: Date.parse(segments[0].from),
      targets: levels(rules.filter((rule) => indicatorOf(rule) === name)),
      firings: firings
        .filter((each) => each.series === name)
        .map(({ at, value }) => ({ at, cents: units(value) })),
    };
    return h("div.indicator", chart({ resolution: "day", segments: segmentsOf(points) }, options));
  });
}

/** `choices` keeps which indicators the visitor has switched on or off, across redraws. */
export async function symbolChart(path, found, { alerts, firings }, choices, refresh) {
  const rules = alerts.filter((alert) => alert.facts && !ended(alert)).map((alert) => alert.facts);
  const watched = rules.map(indicatorOf).filter(Boolean);
  const offered = [...new Set([...watched, ...USUAL])];
  const shown = offered.filter((name) => choices.get(name) ?? watched.includes(name));
  const switches = offered.map((name) =>
    checkbox(name, nameOf(name), shown.includes(name), {
      onchange: ({ target }) => refresh(choices.set(name, target.checked)),
    }),
  );
  const today = (rule) => ({ value: short(units(found.previous_close * (1 + rule.value / 100))) });
  const targets = levels([
    ...rules.filter(({ metric }) => ["price", "open", "sma", "ema"].includes(metric)),
    ...rules.filter(({ metric }) => metric === "change" && found.previous_close).map(today),
  ]);
  const marks = firings.map(({ at, price }) => ({ at, cents: units(price) }));
  const history = (range) => load(path, range, shown, rules);
  return historyCard(
    await history(chosenRange()),
    history,
    { ...LOOK, format, targets, firings: marks },
    (drawn) => [
      below(drawn, rules, firings),
      h("div.row", { role: "group", "aria-label": "Indicators" }, switches),
    ],
  );
}
