// A chart with its choice of period.

import { fill, h } from "../lib/dom.js";
import { RANGES, chart } from "../charts/chart.js";
import { segmented } from "./forms.js";
import { attempt, empty } from "./ui.js";

export const chosenRange = () => localStorage.getItem("range") ?? "1y";

/** `load(range)` gives a history, `options` are the chart's, and `below(history)` goes under it. */
export function historyCard(first, load, options, below = () => null) {
  const body = h("div.stack");
  const draw = (history) =>
    fill(
      body,
      history.segments.length
        ? [chart(history, options), below(history)]
        : empty("Nothing seen in this period", "The chart grows with every check.", null, "h3"),
    );
  const choose = (range) => {
    localStorage.setItem("range", range);
    attempt({}, async () => {
      const history = await load(range);
      if (range === chosenRange()) draw(history);
    });
  };
  const top = h(
    "div.row.between",
    h("h2", "Price history"),
    segmented("range", "Period", RANGES, chosenRange(), choose),
  );
  return h("section.card.stack", top, draw(first));
}
