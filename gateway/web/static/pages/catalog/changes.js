// What a run found changed, or what one of the reader's rules matched in it.

import { get, withQuery } from "../../lib/api.js";
import { go, h, keepFresh } from "../../lib/dom.js";
import { moment, money, number, sentence } from "../../lib/format.js";
import { field, segmented, select } from "../../parts/forms.js";
import { paged } from "../../parts/paged.js";
import { badge, download, emptyCard, link, notice, outside, section } from "../../parts/ui.js";
import { itemLink } from "./words.js";

const CHANGES_A_PAGE = 50;
// A kind's name for one, its name for several, and its tone.
const KINDS = {
  undercut: ["Undercut", "Undercuts", "bad"],
  under_map: ["Under the minimum", "Under the minimum", "bad"],
  cut: ["Cut", "Cuts", "good"],
  rise: ["Rise", "Rises", "warn"],
  sold_out: ["Sold out", "Sold out", "bad"],
  back_in_stock: ["Back in stock", "Back in stock", "accent"],
  new: ["New link", "New links", "accent"],
  delisted: ["Delisted", "Delisted", ""],
};
const LIMITS = { undercut: "yours", under_map: "minimum" };

export const signed = (percent) =>
  `${percent > 0 ? "+" : percent < 0 ? "−" : ""}${number(Math.abs(percent), 2)}%`;

function line(change) {
  const { kind, old_cents: old, new_cents: now, currency, percent } = change;
  const before = [LIMITS[kind] ?? "was", " ", h("span.old", money(old, currency))];
  return h(
    "li.change",
    h("div", badge(KINDS[kind][0], KINDS[kind][2])),
    h(
      "div",
      itemLink(change),
      h(
        "div.soft.small",
        change.sku !== change.name && [h("span.sku", change.sku), " · "],
        outside(change.shop, change.url, "shop"),
        change.source === "list" && " · from a list",
      ),
    ),
    h(
      "div.amounts",
      now != null && h("strong.new", money(now, currency)),
      old != null && h("div.soft.small", before, percent != null && ` · ${signed(percent)}`),
    ),
  );
}

export async function changes({ catalog, path, query, signal }, refresh) {
  const asked = Object.fromEntries(["run", "kind", "shop", "rule"].map((n) => [n, query.get(n)]));
  const address = (more) => withQuery(`/app${path}/changes`, { ...asked, ...more });
  const head = () => get(`${path}/changes`, { ...asked, limit: 1 });
  const page = await head();
  const watching = new AbortController();
  async function look() {
    const { run, overview } = await head();
    if (run === page.run && overview === page.overview) return;
    await refresh();
    watching.abort();
  }
  keepFresh(AbortSignal.any([signal, watching.signal]), () => 15_000, look);
  if (!page.run)
    return emptyCard("Nothing to compare yet", page.overview, link("Runs", `/app${path}/runs`));

  // Later pages name the run, so that they stay in it when the next one ends.
  const pinned = { ...asked, run: page.run, limit: CHANGES_A_PAGE };
  const list = await paged(`${path}/changes`, "changes", line, pinned);
  const counted = Object.entries(page.counts).map(([kind, count]) => [
    kind,
    asked.shop ? KINDS[kind][1] : `${KINDS[kind][1]} ${number(count)}`,
  ]);
  const shops = [["", "All shops"], ...Object.keys(catalog.listings).map((name) => [name, name])];
  const pickKind = (kind) => go(address({ kind }));
  const onchange = ({ target }) => go(address({ shop: target.value }));
  const file = withQuery(`${path}/export`, { table: "changes", run: page.run, rule: asked.rule });
  return section(
    `${asked.rule ? "What your rule matched" : "What moved"} in run ${page.run}`,
    `${page.overview} Compared ${moment(page.compared_at)}.`,
    Object.entries(page.not_compared).map(([shop, reason]) =>
      notice("warn", `${shop} was not compared`, sentence(reason)),
    ),
    counted.length > 0 && [
      segmented("kind", "Kind", [["", "All"], ...counted], asked.kind ?? "", pickKind, "chips"),
      h("div.row.filters", field("Shop", select("shop", shops, asked.shop ?? "", { onchange }))),
      list ?? h("p.soft", "None of the changes fits these choices."),
    ],
    h(
      "div.row",
      page.previous_run &&
        link(`Run ${page.previous_run}`, address({ run: page.previous_run, kind: "" }), "small"),
      asked.run && link("Latest run", address({ run: "", kind: "" }), "small"),
      counted.length > 0 && download("CSV", file, "small"),
    ),
  );
}
