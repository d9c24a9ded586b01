// A small step line of evenly spaced values, of which null is a break.

import { svg } from "../lib/dom.js";

const [WIDTH, HEIGHT, EDGE] = [120, 36, 4];

export function sparkline(values, target = null) {
  const known = values.filter((value) => value != null);
  const frame = svg("svg.sparkline", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": "true" });
  if (!known.length) return frame;
  // A far target would flatten the line, so it is left out.
  const near = target && target > 0.7 * Math.min(...known) && target < 1.3 * Math.max(...known);
  const all = near ? [...known, target] : known;
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const x = (n) => ((n * (WIDTH - EDGE)) / (values.length - 1)).toFixed(1);
  const y = (value) =>
    (EDGE + (HEIGHT - 2 * EDGE) * (high > low ? (high - value) / (high - low) : 0.5)).toFixed(1);
  const steps = values.map((value, n) => {
    if (value == null) return values[n - 1] == null ? "" : `H${x(n)}`;
    return values[n - 1] == null ? `M${x(n)} ${y(value)}` : `H${x(n)}V${y(value)}`;
  });
  if (near) frame.append(svg("path.goal", { d: `M0 ${y(target)}H${WIDTH}` }));
  frame.append(svg("path.tide", { d: steps.join("") }));
  if (values.at(-1) != null)
    frame.append(svg("circle", { cx: WIDTH - EDGE, cy: y(values.at(-1)), r: 2.5 }));
  return frame;
}
