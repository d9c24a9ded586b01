// Where a chart's ticks go.

import { DAY, HOUR, MINUTE } from "../lib/format.js";

/** Round whole numbers that enclose `low` and `high`, with a little room. */
export function valueTicks(low, high, wanted) {
  const room = (high - low) * 0.06 || Math.max(high * 0.08, 1);
  const rough = Math.max((high - low + 2 * room) / wanted, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((n) => n * power >= rough && (n * power) % 1 === 0);
  const first = Math.max(Math.floor((low - room) / step), 0);
  const last = Math.ceil((high + room) / step);
  return Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
}

const CLOCK = { hour: "numeric", minute: "2-digit" };
const DATE = { month: "short", day: "numeric" };
// Each unit: its usual length, how many of it a step may be, the nth from a date, and its label.
const UNITS = [
  [MINUTE, [1, 5, 15, 30], (d, n) => new Date(d[0], d[1], d[2], 0, n), CLOCK],
  [HOUR, [1, 3, 6, 12], (d, n) => new Date(d[0], d[1], d[2], n), CLOCK],
  [DAY, [1, 2, 7, 14], (d, n) => new Date(d[0], d[1], d[2] + n), DATE],
  [30.4 * DAY, [1, 2, 3, 6], (d, n) => new Date(d[0], n), { month: "short" }],
  [365 * DAY, [1, 2, 5, 10, 100], (d, n) => new Date(d[0] + n, 0), { year: "numeric" }],
];

/** At most `wanted` of [time, label], on the boundaries of the local calendar. */
export function timeTicks(start, end, wanted) {
  const fits = (length) => (n) => (end - start) / (n * length) <= wanted;
  const [length, steps, nth, format] = UNITS.find(([each, steps]) => steps.some(fits(each)));
  const step = steps.find(fits(length));
  const from = new Date(start);
  const origin = [from.getFullYear(), from.getMonth(), from.getDate()];
  const ticks = [];
  for (let n = 0, at; (at = nth(origin, n)) <= end; n += step) {
    const midnight = format === CLOCK && !at.getHours() && !at.getMinutes();
    const january = length > DAY && !at.getMonth();
    const label = midnight ? DATE : january ? { year: "numeric" } : format;
    if (at >= start) ticks.push([+at, at.toLocaleString(undefined, label)]);
  }
  return ticks;
}
