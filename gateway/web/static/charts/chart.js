// A step chart of one history, with other shops' behind it.
// It is drawn at its real size, so that text never stretches.

import { fill, h, svg } from "../lib/dom.js";
import { DAY, MINUTE, day, duration, moment } from "../lib/format.js";
import { timeTicks, valueTicks } from "./scales.js";

export const RANGES = { "1w": "1W", "1m": "1M", "3m": "3M", "1y": "1Y", all: "All" };

const [TOP, BOTTOM, RIGHT] = [14, 28, 10];
const COLOURS = 4; // further shops repeat them, dashed
const SOURCES = {
  crowd: "Reported by a shopper's browser",
  visit: "Seen on your visit",
  feed: "From the shop's feed",
  list: "From one of the shop's lists",
  sibling: "From another variant's page",
  import: "Imported",
};

/** Segments as spans that touch. Where nobody looked there is a span too, of the kind "gap". */
function spansOf(segments) {
  return segments.flatMap((segment, n) => {
    const next = segments[n + 1];
    const soldOut = segment.availability === "out_of_stock" || segment.cents == null;
    const span = {
      start: Date.parse(segment.from),
      end: Date.parse(next && !next.after_gap ? next.from : segment.to),
      value: segment.cents,
      low: segment.low_cents ?? segment.cents,
      high: segment.high_cents ?? segment.cents,
      source: segment.source,
      dates: segment.first_date && [segment.first_date, segment.last_date],
      kind: soldOut ? "out" : segment.source === "crowd" ? "crowd" : "tide",
    };
    if (!next?.after_gap) return [span];
    return [span, { start: span.end, end: Date.parse(next.from), kind: "gap" }];
  });
}

const middleOf = ({ start, end }) => (start + end) / 2;

/** Neighbours of one kind, joined. */
function runsOf(spans, kind) {
  const runs = [];
  spans.forEach((span, n) => {
    if (span.kind !== kind) return;
    if (spans[n - 1]?.kind === kind) runs.at(-1).end = span.end;
    else runs.push({ ...span });
  });
  return runs;
}

function bands(spans, kind, label, { x, floor }) {
  return runsOf(spans, kind).map(({ start, end }) => {
    const width = Math.max(x(end) - x(start), 1.5);
    return [
      svg(`rect.band.${kind}`, { x: x(start), y: TOP, width, height: floor - TOP }),
      width > 76 && svg("text.middle", { x: x(start) + width / 2, y: TOP + 18 }, label),
    ];
  });
}

function lines(spans, { x, y, floor }) {
  const paths = { area: "", swing: "", out: "", crowd: "", tide: "" };
  spans.forEach((span, n) => {
    if (span.value == null) return;
    const [left, right, level, before] = [x(span.start), x(span.end), y(span.value), spans[n - 1]];
    const joined = before?.value != null;
    if (!joined || before.kind !== span.kind)
      paths[span.kind] += `M${left} ${joined ? y(before.value) : level}`;
    paths[span.kind] += `V${level}H${right}`;
    if (span.kind !== "out") paths.area += `M${left} ${floor}V${level}H${right}V${floor}z`;
    if (span.low < span.high)
      paths.swing += `M${left} ${y(span.low)}V${y(span.high)}H${right}V${y(span.low)}z`;
  });
  return Object.entries(paths).map(([kind, d]) => d && svg(`path.${kind}`, { d }));
}

/** Other shops' lines, each of the spans in which it could be bought. */
function othersOf({ others = [] }) {
  return others
    .map(({ shop, converted, segments }, n) => ({
      name: converted ? `${shop} (converted)` : shop,
      look: `other.shop-${n % COLOURS}${n < COLOURS ? "" : ".dashed"}`,
      spans: spansOf(segments).filter(({ kind }) => kind === "tide" || kind === "crowd"),
    }))
    .filter(({ spans }) => spans.length);
}

function otherLine({ look, spans }, { x, y }) {
  const steps = spans.map(({ start, end, value }, n) =>
    spans[n - 1]?.end === start ? `V${y(value)}H${x(end)}` : `M${x(start)} ${y(value)}H${x(end)}`,
  );
  const last = spans.at(-1);
  return [
    svg(`path.${look}`, { d: steps.join("") }),
    svg(`circle.${look}`, { cx: x(last.end), cy: y(last.value), r: 4 }),
  ];
}

function othersAt(time, others, format) {
  return others.flatMap(({ name, spans }) => {
    const span = spans.findLast(({ start }) => start <= time);
    if (!span || (span.end < time && span !== spans.at(-1))) return [];
    const stale = time - span.end > DAY ? ` on ${day(span.end)}` : "";
    return [`${name}: ${format(span.value)}${stale}`];
  });
}

function paints({ floor }) {
  const fade = { id: "fade", gradientUnits: "userSpaceOnUse", x1: 0, x2: 0, y1: TOP, y2: floor };
  const hatch = {
    id: "hatch",
    width: 7,
    height: 7,
    patternUnits: "userSpaceOnUse",
    patternTransform: "rotate(45)",
  };
  return svg(
    "defs",
    svg(
      "linearGradient",
      fade,
      svg("stop", { "stop-opacity": 0.2 }),
      svg("stop", { offset: 1, "stop-opacity": 0.01 }),
    ),
    svg("pattern", hatch, svg("path", { d: "M1 0V7" })),
  );
}

function legend(spans, targets, firings, others, name, targetName) {
  const has = (kind) => spans.some((span) => span.kind === kind);
  const keys = [
    ["tide", name, true],
    ...others.map(({ look, name }) => [look, name, true]),
    ["swing", "Range", spans.some((span) => span.low < span.high)],
    ["crowd", "Reported by shoppers", has("crowd")],
    ["goal", targetName, targets.length],
    ["firing", "Alert fired", firings.length],
    ["out", "Sold out", has("out")],
    ["gap", "Not checked", has("gap")],
  ];
  return h(
    "ul.legend",
    keys.filter((key) => key[2]).map(([kind, label]) => h("li", h(`i.${kind}`), label)),
  );
}

/** A title and lines of detail. */
function describe(span, firings, format, rolledUp) {
  const long = rolledUp || span.end - span.start > 2 * DAY;
  // A trading day has the same date wherever the reader is.
  const [from, to] = span.dates
    ? span.dates.map((date) => day(`${date}T12:00`))
    : [span.start, span.end].map(long ? day : moment);
  const period =
    from === to || (rolledUp && span.end - span.start < 1.5 * DAY) ? from : `${from} – ${to}`;
  if (span.kind === "before") return ["No price here yet", period];
  if (span.kind === "gap")
    return ["Not checked", period, `Nobody looked for ${duration(span.end - span.start)}`];
  const fired = firings.some(({ at }) => at >= span.start && (at < span.end || at === span.start));
  return [
    span.kind === "out"
      ? `Sold out${span.value == null ? "" : ` at ${format(span.value)}`}`
      : format(span.value),
    period,
    span.low < span.high && `Between ${format(span.low)} and ${format(span.high)}`,
    SOURCES[span.source],
    fired && "Your alert fired",
  ].filter(Boolean);
}

/**
 * `history` is as GET /products/{id}/history gives it, with at least one segment. `format(value,
 * short)` puts a value into words, `targets` are values, and `firings` are { at, cents }. The
 * history's `others` are lines as GET /products/{id}/elsewhere/history gives them. Charts that
 * stand under one another line up by `since`, and by room for labels of `labelLength` characters.
 */
export function chart(history, options) {
  const { format, targets = [], firings: given = [], shop, name = "Price" } = options;
  const { targetName = "Target", since = Infinity, labelLength = 0 } = options;
  const [spans, others] = [spansOf(history.segments), othersOf(history)];
  const earliest = Math.min(...others.map((each) => each.spans[0].start));
  if (earliest < spans[0].start)
    spans.unshift({ start: earliest, end: spans[0].start, kind: "before" });
  const end = Math.max(Date.now(), spans.at(-1).end);
  const start = Math.min(spans[0].start, since, end - 10 * MINUTE);
  const firings = given
    .map(({ at, cents }) => ({ at: Date.parse(at), value: cents }))
    .filter(({ at, value }) => at >= start && value != null);
  const values = spans.flatMap(({ value, low, high }) => (value == null ? [] : [value, low, high]));
  const points = [...firings, ...others.flatMap((each) => each.spans)];
  const all = [...values, ...targets, ...points.map(({ value }) => value)];
  const ticks = all.length ? valueTicks(Math.min(...all), Math.max(...all), 5) : [];

  const picture = svg("svg", { "aria-hidden": "true" });
  const cursor = svg("g.cursor");
  const tip = h("div.tip", { hidden: true });
  const slider = {
    role: "slider",
    tabindex: 0,
    "aria-valuemin": 0,
    "aria-valuemax": spans.length - 1,
  };
  const plot = h(
    "div.plot",
    { ...slider, "aria-label": `${name} history. Arrow keys step through it.` },
    picture,
    tip,
  );
  let frame, chosen;

  function draw() {
    const { clientWidth: width, clientHeight: height } = plot;
    if (!width) return;
    const labels = ticks.map((tick) => format(tick, true));
    const left = 12 + 7 * Math.max(labelLength, ...labels.map((label) => label.length));
    const [right, floor] = [width - RIGHT, height - BOTTOM];
    const round = (value) => Math.round(value * 10) / 10;
    const x = (time) => round(left + ((time - start) / (end - start)) * (right - left));
    const y = (value) =>
      round(floor - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (floor - TOP));
    const timeAt = (offset) => start + ((offset - left) / (right - left)) * (end - start);
    const last = spans.at(-1);
    frame = { x, y, floor, width, timeAt };
    fill(
      picture,
      paints(frame),
      bands(spans, "out", "Sold out", frame),
      bands(spans, "gap", "Not checked", frame),
      ticks.map((tick, n) => [
        svg("path.rule", { d: `M${left} ${y(tick)}H${right}` }),
        svg("text.end", { x: left - 8, y: y(tick) + 4 }, labels[n]),
      ]),
      timeTicks(start, end, Math.max((right - left) / 72, 4.5))
        .filter(([time]) => x(time) < width - 22)
        .map(([time, label]) => svg("text.middle", { x: x(time), y: height - 7 }, label)),
      others.map((each) => otherLine(each, frame)),
      lines(spans, frame),
      targets.map((target) => svg("path.goal", { d: `M${left} ${y(target)}H${right}` })),
      targets
        .filter((target) => !targets.some((other) => other > target && y(target) - y(other) < 20))
        .map((target) =>
          svg(
            "text.goal-label",
            { x: left + 6, y: y(target) - 7 },
            `${targetName} ${format(target, true)}`,
          ),
        ),
      last.kind !== "out" && svg("circle.now", { cx: x(last.end), cy: y(last.value), r: 4 }),
      firings.map(({ at, value }) => svg("circle.firing", { cx: x(at), cy: y(value), r: 5.5 })),
      cursor,
    );
  }

  function choose(n, time) {
    chosen = Math.min(Math.max(n, 0), spans.length - 1);
    const words = describe(spans[chosen], firings, format, history.resolution !== "segment");
    words.push(...othersAt(time ?? middleOf(spans[chosen]), others, format));
    plot.ariaValueNow = chosen;
    plot.ariaValueText = words.join(". ");
    fill(
      tip,
      h("strong", words[0]),
      words.slice(1).map((line) => h("div", line)),
    );
  }

  function point(time) {
    const { x, y, floor, width } = frame;
    const span = spans[chosen];
    const at = x(Math.min(Math.max(time ?? middleOf(span), span.start), span.end));
    fill(
      cursor,
      svg("path", { d: `M${at} ${TOP}V${floor}` }),
      span.value != null && svg("circle", { cx: at, cy: y(span.value), r: 4.5 }),
    );
    tip.hidden = false;
    const beside = at > width / 2 ? at - tip.offsetWidth - 12 : at + 12;
    const high = span.value != null && y(span.value) < floor / 2;
    tip.style.left = `${Math.min(Math.max(beside, 0), width - tip.offsetWidth)}px`;
    tip.style.top = `${high ? floor - tip.offsetHeight - 8 : TOP}px`;
  }

  function follow(event) {
    const time = frame.timeAt(event.clientX - plot.getBoundingClientRect().left);
    choose(spans.findLastIndex((span) => span.start <= time), time);
    point(time);
  }

  function step(event) {
    const many = Math.ceil(spans.length / 10);
    const steps = {
      ArrowLeft: -1,
      ArrowDown: -1,
      ArrowRight: 1,
      ArrowUp: 1,
      PageDown: -many,
      PageUp: many,
    };
    const by = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Escape") leave();
    if (!by) return;
    event.preventDefault();
    choose(chosen + by);
    point();
  }

  function leave() {
    tip.hidden = true;
    fill(cursor);
  }

  choose(Infinity);
  plot.onpointermove = plot.onpointerdown = follow;
  plot.onpointerleave = (event) => event.pointerType === "mouse" && leave();
  plot.onfocus = () => tip.hidden && frame && point();
  plot.onblur = leave;
  plot.onkeydown = step;
  new ResizeObserver(draw).observe(plot);
  const own = (others.length && shop) || name;
  return h("div.chart", plot, legend(spans, targets, firings, others, own, targetName));
}
