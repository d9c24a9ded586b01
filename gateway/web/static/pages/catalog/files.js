// Bringing a catalog in from a file, and taking its tables out.

import { Problem, jsonLines, request, withQuery } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, number, sentence } from "../../lib/format.js";
import { fileHints } from "../../parts/file-hints.js";
import { checkbox, confirmThen, field, form, input, select, submit } from "../../parts/forms.js";
import { download, notice, section, table, tile } from "../../parts/ui.js";

const TABLES = {
  matrix: "Matrix: a row for each item",
  changes: "Changes: what the latest run found moved",
  listings: "Listings: a row for each link",
  suggestions: "Suggestions: margins and suggested prices",
  observations: "Observations: every one kept",
};
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };

function lackingWords({ items, links, skus }) {
  const named = `${count(items, "item")} (${skus.join(", ")}${items > skus.length ? ", …" : ""})`;
  const parts = [items && named, links && `${count(links, "link")} of items that stay`];
  return `It lacks ${parts.filter(Boolean).join(" and ")}.`;
}

function report(summary) {
  const { added, changed, removed, listings, problems, problem_count, ignored_columns } = summary;
  const counts = { Added: added, Changed: changed, Removed: removed, "Links in all": listings };
  return [
    h(
      "div.tiles",
      Object.entries(counts).map(([label, value]) => tile(label, number(value))),
    ),
    summary.not_removed && notice("", "Nothing was removed", lackingWords(summary.not_removed)),
    ignored_columns.length > 0 && notice("", "Ignored columns", ignored_columns.join(", ")),
    problem_count > 0 && [
      notice(
        "warn",
        count(problem_count, "fault"),
        "These were left out. Mend them and import again.",
      ),
      table(
        "Faults",
        ["Line", "Why"],
        problems.map(({ line, reason }) => [line || "", reason]),
      ),
    ],
  ];
}

export function importing({ path, edits }) {
  const result = h("div.stack", { role: "status" });
  async function upload(file, options) {
    fill(result, h("p", "Sending…"));
    try {
      const response = await request("POST", withQuery(`${path}/imports`, options), file);
      for await (const { progress, summary, problem } of jsonLines(response)) {
        if (problem) throw new Problem(problem);
        if (summary) return summary;
        fill(result, h("p", `Imported ${count(progress.rows, "row")}…`));
      }
      throw new Problem("The connection ended early. Import the file again to finish");
    } catch (error) {
      fill(result);
      throw error;
    }
  }
  /** Nothing is removed until the person has seen how much. The file is then sent again. */
  async function send({ file, ...options }, allowed = 0, before = { added: 0, changed: 0 }) {
    const summary = await upload(file, { ...options, remove_at_most: allowed });
    for (const name of ["added", "changed"]) summary[name] += before[name];
    fill(result, report(summary));
    const lacking = summary.not_removed;
    if (!lacking) return;
    const again = () => send({ file, ...options }, lacking.items + lacking.links, summary);
    const text = `The rest of the file is imported. ${lackingWords(lacking)}`;
    confirmThen("Remove what the file lacks?", text, "Remove", again);
  }
  const hint =
    "CSV or XLSX. Columns: sku, title, brand, model, size, pack, gtin, mpn, category, own price," +
    " own url, cost, map, priority, and any number that hold links.";
  const yes = { value: "true" };
  const ask = form(
    (given) => send(given),
    field("A file", input("file", { type: "file", required: true }), hint),
    h(
      "div",
      checkbox("trust_links", "I have checked these links: count them as matched", false, yes),
      checkbox("replace", "Remove the items and links that the file lacks", false, yes),
    ),
    fileHints(),
    h("div.row", submit("Import")),
  );
  return edits && section("Import", "Items are added or updated by their SKU.", ask, result);
}

export function exporting({ path }) {
  const [tables, formats] = [select("table", TABLES), select("format", FORMATS)];
  const address = () => withQuery(`${path}/export`, { table: tables.value, format: formats.value });
  const save = download("Download", address());
  const offer = h("div.row", { role: "status" }, save);
  async function choose() {
    save.href = address();
    const format = formats.value;
    // A browser does not show why a download was refused, so first ask for one with no rows.
    const trial = { table: "observations", format, since: Number.MAX_SAFE_INTEGER };
    const shown = await request("GET", withQuery(`${path}/export`, trial)).then(
      () => save,
      (error) => notice("warn", `${FORMATS[format]} is not available`, sentence(error.message)),
    );
    if (format === formats.value && offer.firstChild !== shown) fill(offer, shown);
  }
  const choices = h(
    "div.columns",
    { onchange: choose },
    field("Table", tables),
    field("Format", formats),
  );
  return section("Export", "Money is in minor units, such as cents.", choices, offer);
}
