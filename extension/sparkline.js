// The summary's small chart. Gaps and sold-out stretches stay blank; the crowd's word is dashed.

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function stepsOf(segments) {
  return segments.flatMap((segment, index) => {
    if (segment.cents === null || segment.availability === "out_of_stock") return [];
    const next = segments[index + 1];
    const to = Date.parse(next && !next.after_gap ? next.from : segment.to);
    return [{ from: Date.parse(segment.from), to, cents: segment.cents, source: segment.source }];
  });
}

function plot(steps, { width, height, left, top, bottom }) {
  const prices = steps.map((step) => step.cents);
  const [low, high] = [Math.min(...prices), Math.max(...prices)];
  const [start, end] = [steps[0].from, steps.at(-1).to];
  const floor = height - bottom;
  const right = width - 5;
  const x = (time) => (end > start ? left + ((time - start) / (end - start)) * (right - left) : right);
  const y = (cents) => top + (high > low ? (high - cents) / (high - low) : 0.4) * (floor - top) * 0.86;

  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, width, height });
  const paths = { water: "", line: "", crowd: "" };
  steps.forEach((step, index) => {
    const before = steps[index - 1];
    const [from, to, level] = [index ? x(step.from) : left, x(step.to), y(step.cents)];
    const rise = before?.to === step.from ? y(before.cents) : level;
    paths[step.source === "crowd" ? "crowd" : "line"] += `M${from},${rise}V${level}H${to}`;
    paths.water += `M${from},${floor}V${level}H${to}V${floor}Z`;
  });
  for (const [name, d] of Object.entries(paths)) svg.append(shape("path", { class: name, d }));
  svg.append(shape("circle", { class: "now", cx: right, cy: y(prices.at(-1)), r: 3.5 }));
  svg.classList.add("small");
  return svg;
}

export function sparkline(segments) {
  const steps = stepsOf(segments);
  const box = { width: 64, height: 30, left: 0, top: 5, bottom: 2 };
  return steps.length ? plot(steps, box) : null;
}
