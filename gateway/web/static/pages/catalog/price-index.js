// The price index of each shop, brand or category, charted beside the whole catalog's.

import { chart } from "../../charts/chart.js";
import { get, withQuery } from "../../lib/api.js";
import { go, h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { field, input, segmented, select } from "../../parts/forms.js";
import { emptyCard, link, section, table } from "../../parts/ui.js";
import { signed } from "./changes.js";

const GROUPS_A_PAGE = 8; // as many lines as the chart can tell apart
const SCALE = 100; // the chart takes whole numbers
const GROUPINGS = { shop: "Shop", brand: "Brand", category: "Category" };
const RUNS = { 30: "Last 30", 200: "Last 200", 1000: "Last 1,000" };
const ALL = "Whole catalog";

const format = (value) => number(value / SCALE, 2);

/** The latest run's value holds until now. A group that it lacked ends with its own last run. */
const segments = ({ points }, latest) =>
  points.map(({ at, index, run }, n) => ({
    from: at,
    to: points[n + 1]?.at ?? (run === latest ? new Date().toISOString() : at),
    cents: Math.round(index * SCALE),
  }));

function row(name, { points }) {
  const { index, change_percent: change, links, run } = points.at(-1);
  return [name, number(index, 2), change == null ? "–" : signed(change), number(links), run];
}

export async function priceIndex({ path, query }) {
  const asked = {
    by: query.get("by") ?? "shop",
    runs: query.get("runs") ?? "30",
    name: query.get("name"),
  };
  const address = (more) => withQuery(`/app${path}/index`, { ...asked, ...more });
  const cursor = query.get("cursor");
  const page = await get(`${path}/index`, { ...asked, cursor, limit: GROUPS_A_PAGE });
  if (!page.catalog) {
    const text = "The index begins with the first run that finds a price.";
    return emptyCard("No index yet", text, link("Runs", `/app${path}/runs`));
  }
  const latest = page.catalog.points.at(-1).run;
  const history = {
    resolution: "segment",
    segments: segments(page.catalog, latest),
    others: page.groups.map((each) => ({ shop: each.name, segments: segments(each, latest) })),
  };
  const onchange = ({ target }) => go(address({ [target.name]: target.value }));
  const noun = GROUPINGS[asked.by];
  const rows = [row(ALL, page.catalog), ...page.groups.map((group) => row(group.name, group))];
  return section(
    "Price index",
    "Rivals' prices are 100 at the first run. Each run moves that by their average change.",
    h(
      "div.row.filters",
      segmented("by", "Group by", GROUPINGS, asked.by, (by) => go(address({ by, name: "" }))),
      field("Name starts with", input("name", { type: "search", value: asked.name, onchange })),
      field("Runs", select("runs", RUNS, asked.runs, { onchange })),
    ),
    chart(history, { format, shop: ALL }),
    table("Price index", [noun, ">Index", ">Change", ">Links", ">Run"], rows),
    !page.groups.length && h("p.soft", `No ${asked.by} to show.`),
    (cursor || page.next) &&
      h(
        "div.row",
        cursor && link("First page", address({}), "small"),
        page.next && link("Next page", address({ cursor: page.next }), "small"),
      ),
  );
}
