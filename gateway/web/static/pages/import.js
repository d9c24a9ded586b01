// Brings in a list or a file: first a preview, then the import itself.

import { Problem, jsonLines, request, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { fileHints } from "../parts/file-hints.js";
import { field, form, select, submit } from "../parts/forms.js";
import { button, link, notice, section, table, tile } from "../parts/ui.js";
import { waysToAdd } from "../parts/ways-to-add.js";

const REJECTED_A_PAGE = 200;
const DATES = { "": "Work it out", dmy: "Day first", mdy: "Month first" };

async function send(blob, options, into) {
  const [bar, words] = [h("progress", { "aria-label": "Progress" }), h("p", "Sending…")];
  fill(into, h("div.card.stack", words, bar));
  try {
    for await (const { progress, summary, problem } of jsonLines(
      await request("POST", withQuery("/imports", options), blob),
    )) {
      if (summary) return summary;
      if (problem) throw new Problem(problem);
      const { step, done, total } = progress;
      fill(
        words,
        `${step === "reading" ? "Reading" : "Adding"}: ${number(done)}${total ? ` of ${number(total)}` : " rows"}`,
      );
      if (total) bar.value = done / total;
    }
    throw new Problem(
      "The connection ended early. Import the file again to finish; nothing is added twice",
    );
  } finally {
    fill(into);
  }
}

function rejectedRows({ rejected, rejected_count: total }) {
  const holder = h("div.stack");
  const show = (limit) =>
    fill(
      holder,
      table(
        "Rejected rows",
        ["Where", "Why"],
        rejected.slice(0, limit).map(({ where, reason }) => [h("span.long", where), reason]),
      ),
      limit < rejected.length &&
        h(
          "div.row",
          button("Show all", () => show(Infinity)),
        ),
    );
  const cut =
    total > rejected.length && `The first ${number(rejected.length)} of ${number(total)}.`;
  return section(
    "Rejected rows",
    cut || "These are left out. Mend them and import again; nothing is added twice.",
    show(REJECTED_A_PAGE),
  );
}

function report(summary, confirm) {
  const adds = summary.alerts + summary.updated + summary.products + summary.prices;
  const counts = {
    Alerts: summary.alerts,
    "Tracked only": summary.products,
    "Past prices": summary.prices,
    Updated: summary.updated,
    "Already there": summary.already_there,
    Rejected: summary.rejected_count,
  };
  const sample = summary.sample.map(({ where, url, action }) => [
    where,
    h("span.long", url),
    action,
  ]);
  const tiles = Object.entries(counts)
    .filter(([, value]) => value)
    .map(([label, value]) => tile(label, number(value)));
  return [
    section(
      summary.preview ? "Preview" : "Imported",
      summary.preview
        ? "Nothing has been added yet."
        : "Pages are read in turn, within each shop's limit, so prices fill in over a while.",
      h("div.tiles", tiles),
      summary.ignored_columns.length > 0 &&
        notice("warn", "Ignored columns", summary.ignored_columns.join(", ")),
      !adds && notice("", null, "There is nothing new to add."),
      summary.preview &&
        sample.length > 0 &&
        table("The first rows", ["Where", "Link", "What happens"], sample),
      summary.preview
        ? adds > 0 && form(confirm, h("div.row", submit("Import")))
        : h(
            "div.row",
            link("Go to my alerts", summary.alerts ? "/app/" : "/app/?show=tracked", "primary"),
          ),
    ),
    summary.rejected_count > 0 && rejectedRows(summary),
  ];
}

export default function importPage() {
  const [result, progress] = [h("div.stack", { tabindex: -1 }), h("div.contents")];
  const file = h("input", { type: "file", name: "file", onchange: () => (text.value = "") });
  const text = h("textarea", {
    name: "text",
    rows: 5,
    spellcheck: "false",
    placeholder: "https://shop.example/kettle\nhttps://shop.example/tent",
    oninput: () => (file.value = ""),
  });

  async function run(blob, options, preview) {
    const summary = await send(blob, { ...options, preview }, progress);
    fill(
      result,
      report(summary, () => run(blob, options, false)),
    ).focus();
  }

  function preview({ encoding, decimal, dates }) {
    if (!file.files[0] && !text.value.trim())
      throw new Problem("Choose a file, or paste some links");
    return run(
      file.files[0] ?? new Blob([text.value]),
      { encoding: file.files[0] && encoding, decimal, dates },
      true,
    );
  }

  const ask = form(
    preview,
    field(
      "A file",
      file,
      "CSV or XLSX with the columns url and target; past prices with url, date and price; or a changedetection.io backup.",
    ),
    field("Or paste links, one a line", text),
    fileHints(field("Dates", select("dates", DATES))),
    h("div.row", submit("Preview")),
  );
  ask.addEventListener("input", () => fill(result));
  return h(
    "div.page.narrow",
    waysToAdd("Import", "Bring many links at once, or the history from another tracker."),
    h("section.card", ask),
    progress,
    result,
  );
}
