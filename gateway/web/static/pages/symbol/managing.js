// An admin's dialogs: what is known of a symbol, and its daily bars.

import { Problem, post, request, withQuery } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, day } from "../../lib/format.js";
import { fileHints } from "../../parts/file-hints.js";
import { changedFields, field, formDialog, input, select } from "../../parts/forms.js";
import { toast } from "../../parts/ui.js";

const DATES = { "": "Work it out", dmy: "Day first: 31/01/2026", mdy: "Month first: 01/31/2026" };
const HOURS = 'Such as "09:30-16:00 NYSE", "Sun-Thu 10:00-15:00" or "always".';

/** Adds one if `known` is null. `after` is given what was typed. */
export function editSymbol(known, after) {
  const text = (name, placeholder) =>
    input(name, { value: known?.[name], placeholder, maxlength: 200 });
  const fields = [
    !known &&
      field(
        "Symbol",
        input("symbol", { required: true, placeholder: "AAPL", autocapitalize: "characters" }),
      ),
    h(
      "div.columns",
      field("Name", text("name", "Apple Inc.")),
      field("Currency", text("currency", "USD")),
    ),
    field("Time zone", text("time_zone", "America/New_York")),
    field("Trading hours", text("hours", "09:30-16:00 NYSE"), HOURS),
  ];
  const blank = { name: "", currency: "", time_zone: "", hours: "" };
  const before = Object.fromEntries(Object.keys(blank).map((name) => [name, known?.[name] ?? ""]));
  formDialog(known ? `Edit ${known.symbol}` : "Add a symbol", fields, "Save", async (given) => {
    const symbol = known?.symbol ?? given.symbol.trim().toUpperCase();
    await post("/symbols", { ...changedFields(before, given), symbol });
    await after({ symbol });
  });
}

export function loadBars(path, after) {
  const file = input("file", { type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx" });
  const fields = [
    field("File", file, "CSV or XLSX with date and close, and perhaps open, high and low."),
    h("p.soft.small", "Prices are in today's shares. They replace stored bars, and fire nothing."),
    fileHints(field("Dates", select("dates", DATES))),
  ];
  formDialog("Load daily bars", fields, "Load", async ({ file, ...hints }) => {
    if (!file.size) throw new Problem("The file is empty");
    const loaded = await (
      await request("POST", withQuery(`${path}/bars/file`, hints), file)
    ).json();
    const [first, last] = [loaded.first_date, loaded.last_date].map((date) => day(`${date}T12:00`));
    const skipped = loaded.left_out ? ` ${count(loaded.left_out, "row")} had no close.` : "";
    toast(`Loaded ${count(loaded.taken, "bar")}, from ${first} to ${last}.${skipped}`);
    await after();
  });
}
