// Runs: the plan for the next one, and what each has covered.

import { get, post } from "../../lib/api.js";
import { fill, h, keepFresh, refill } from "../../lib/dom.js";
import { moment, number, sentence } from "../../lib/format.js";
import { confirmThen, field, form, select, submit } from "../../parts/forms.js";
import { badge, button, notice, section, table } from "../../parts/ui.js";

const WITHIN = { "15m": "15 minutes", "1h": "1 hour", "6h": "6 hours", "1d": "1 day" };
const TONES = { accepted: "good", missed: "bad", quarantined: "warn", cancelled: "" };
const CANCELLABLE = ["waiting", "asking", "fetching"];
const TIMES = ["scheduled", "started", "finished", "accepted"];

const share = (part) => `${number(100 * part, 1)}%`;
const state = (name) =>
  name && badge(name[0].toUpperCase() + name.slice(1), TONES[name] ?? "accent");
const outcome = (run) =>
  run.state === "accepted" && run.shops.some((shop) => shop.verdict === "quarantined")
    ? badge("Partly accepted", "warn")
    : state(run.state);
const warnings = (plan) =>
  plan.warnings.map((text) => notice("warn", "The deadline cannot be met", text));

function coverage(name, counts) {
  const fields = Object.keys(counts[0]?.completeness ?? {});
  const rows = counts.map((each) => [
    [each.name, " ", state(each.verdict), each.rolling && badge("Rolling")],
    `${number(each.observed)} of ${number(each.expected)}`,
    share(each.coverage),
    Object.entries(each.not_observed)
      .map(([cause, times]) => `${number(times)} ${cause.replaceAll("_", " ")}`)
      .join(", "),
    ...fields.map((field) => share(each.completeness[field])),
  ]);
  const heads = [name, ">Observed", ">Coverage", "Not observed", ...fields.map((f) => `>Has ${f}`)];
  return rows.length > 0 && table(`Coverage by ${name.toLowerCase()}`, heads, rows);
}

function cancelButton({ run_id: id, number: n }, refresh) {
  const text = "None of its prices will be shown. The last good prices stand.";
  const stop = () => post(`/runs/${id}/cancel`).then(refresh);
  const ask = () => confirmThen(`Cancel run ${n}?`, text, "Stop it", stop);
  return h("div.row", button("Cancel this run", ask, "small"));
}

function card(run, place, cancel) {
  const underWay = CANCELLABLE.includes(run.state);
  const times = TIMES.filter((name) => run[`${name}_at`]).map(
    (name) => `${name} ${moment(run[`${name}_at`])}`,
  );
  const observed = `${number(run.observed)} of ${number(run.expected)} observed`;
  return h(
    "details.card",
    { open: place === 0 || underWay },
    h("summary", h("span.row", h("strong", `Run ${run.number}`), outcome(run), observed)),
    h(
      "div.stack",
      h("p.soft.small", sentence([...times, `due ${moment(run.deadline)}`].join(" · "))),
      underWay && cancel(run),
      run.problem && notice(run.state === "missed" ? "bad" : "", "No matrix", sentence(run.problem)),
      run.shops.map((shop) => shop.reason && notice("warn", shop.name, sentence(shop.reason))),
      coverage("Shop", run.shops),
      coverage("Category", run.categories),
      coverage("Priority", run.priorities),
    ),
  );
}

export async function runs({ catalog, path, edits, signal }) {
  const [list, outlook] = [h("div.stack"), h("div.contents")];
  const [next, late] = [h("span"), h("div.contents")];
  let shown, newest, plan;
  async function load() {
    const { runs: found } = await get(`${path}/runs`, { limit: 20 });
    const moved = newest !== (newest = `${found[0]?.number} ${found[0]?.state}`);
    if (catalog.schedule && (moved || !(Date.parse(plan?.deadline) > Date.now()))) {
      plan = await get(`${path}/plan`);
      fill(next, `It starts by ${moment(plan.starts_at)}, to be ready by ${moment(plan.deadline)}.`);
      fill(late, warnings(plan));
    }
    const cancel = (run) => edits && cancelButton(run, load);
    const cards = () => found.map((run, place) => card(run, place, cancel));
    if (shown !== (shown = JSON.stringify(found))) refill(list, cards());
  }
  const look = async (within) => fill(outlook, warnings(await get(`${path}/plan`, { within })));
  await Promise.all([load(), look("1h")]);
  keepFresh(signal, () => 2000, load);
  const within = select("within", WITHIN, "1h", { onchange: () => look(within.value) });
  return [
    section(
      "Next run",
      plan
        ? next
        : "None is scheduled. A run fetches every link, and accepts or quarantines each shop.",
      late,
      edits &&
        form(
          (given) => post(`${path}/runs`, given).then(load),
          h("div.row.filters", field("Finish within", within), submit("Run now")),
          outlook,
        ),
    ),
    list,
  ];
}
