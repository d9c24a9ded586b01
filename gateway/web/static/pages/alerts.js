// All of a user's alerts. What is searched for and shown lives in the address.

import { get, patch, remove, withQuery } from "../lib/api.js";
import { fill, h, keepFresh, markStale, refill } from "../lib/dom.js";
import { count, money, number, sentence } from "../lib/format.js";
import { alertButtons } from "../parts/alert-buttons.js";
import { parseTags } from "../parts/alert-options.js";
import {
  addressOf,
  canRearm,
  distance,
  ended,
  hasNoRule,
  ladderWords,
  nameOf,
  ruleWords,
  stateBadge,
  stockNow,
} from "../parts/alert-words.js";
import { confirmThen, field, formDialog, input, segmented, select } from "../parts/forms.js";
import { icon } from "../parts/icons.js";
import { picture } from "../parts/picture.js";
import { sparkline } from "../charts/sparkline.js";
import { attempt, button, emptyCard, heading, iconButton, link, toast, when } from "../parts/ui.js";

const PAGE = 50;
const GROUPS = {
  all: "All",
  watching: "Watching",
  fired: "Fired",
  paused: "Paused",
  ended: "Ended",
  tracked: "No alert",
};
const SORTS = {
  newest: "Newest first",
  closest: "Closest to target",
  changed: "Recently changed",
  name: "By name",
  price: "By price",
};

/** Beside "Fired", a bare time would be read as the time of the firing. */
function stateTime({ state, paused, fired_at: fired, last_checked: checked }) {
  if (fired && !paused && ["fired", "cooling", "done"].includes(state)) return when(fired);
  return checked ? ["checked ", when(checked)] : "not checked yet";
}

const isStarting = ({ last_checked, state, paused }) =>
  !last_checked || (state === "pending" && !paused);

function row({ alert, sparkline: values, shop, has_picture, private: own }, box, refresh) {
  const name = nameOf(alert);
  const [gap, reached] = distance(alert) ?? [];
  const about = [
    shop ?? alert.facts?.shop,
    alert.facts?.converted_from && `converted from ${alert.facts.converted_from}`,
    own && "updates on your visits",
    ladderWords(alert),
    alert.note,
  ];
  const untrack = () =>
    confirmThen(
      "Stop tracking it?",
      `Your alerts on ${name} are deleted too. Its history is kept.`,
      "Stop tracking",
      () => remove(`/products/${alert.product_id}`).then(refresh),
    );
  return h(
    `li.alert${alert.paused ? ".paused" : ""}`,
    h("label.pick", box),
    picture(alert.product_id, name, has_picture),
    h(
      "div.what",
      h("a", { href: addressOf(alert) }, name),
      h(
        "div.soft.small",
        about.filter(Boolean).join(" · "),
        alert.tags.map((tag) => h("span.tag", tag)),
      ),
      alert.problem && h("div.small.trouble", sentence(alert.problem)),
    ),
    sparkline((alert.facts?.metric ?? "price") === "price" ? values : [], alert.target_cents),
    h(
      "div.now",
      h(
        "div.amount",
        alert.facts ? (alert.facts.current ?? "–") : money(alert.current_cents, alert.currency),
      ),
      alert.product_id &&
        alert.last_checked &&
        h(
          `div.small.${alert.availability === "out_of_stock" ? "trouble" : "soft"}`,
          stockNow(alert),
        ),
    ),
    h("div.aim", h("div", ruleWords(alert)), h(`div.small.${reached ? "reached" : "soft"}`, gap)),
    h(
      "div.state",
      stateBadge(alert),
      h("div.soft.small", stateTime(alert)),
    ),
    h(
      "div.actions",
      hasNoRule(alert)
        ? iconButton("trash", `Stop tracking ${name}`, untrack)
        : alertButtons(alert, refresh),
    ),
  );
}

function bulkButtons(chosen, refresh) {
  const send = (alerts, terms) =>
    patch("/alerts", {
      alert_ids: alerts.map((alert) => alert.alert_id),
      skip_missing: true,
      ...terms,
    });
  /** Acts on those that are still in the list, as they are now, and that `needs` it. */
  async function apply(action, done, needs = () => true) {
    const ticked = chosen.size;
    await refresh();
    const alerts = [...chosen.values()].filter(needs);
    const [left, spared] = [ticked - chosen.size, chosen.size - alerts.length];
    if (alerts.length) await action(alerts);
    toast([
      `${count(alerts.length, "alert")} ${done}.`,
      spared > 0 && ` ${number(spared)} did not need it.`,
      left > 0 && ` ${number(left)} had left the list.`,
    ]);
    chosen.clear();
    await refresh();
  }
  const act = (terms, done, needs) => () => apply((alerts) => send(alerts, terms), done, needs);
  const pausing = (paused, done) =>
    act({ changes: { paused } }, done, (alert) => alert.paused !== paused && !ended(alert));
  function retag({ add, drop }) {
    const tagsOf = (alert) =>
      [...new Set([...alert.tags, ...parseTags(add)])].filter(
        (tag) => !parseTags(drop).includes(tag),
      );
    const sendAlike = (alerts) =>
      Promise.all(
        [...Map.groupBy(alerts, (alert) => tagsOf(alert).join()).values()].map((alike) =>
          send(alike, { changes: { tags: tagsOf(alike[0]) } }),
        ),
      );
    return apply(sendAlike, "tagged");
  }
  const tagFields = () => [
    field("Add tags", input("add"), "Separated by commas"),
    field("Remove tags", input("drop")),
  ];
  async function check() {
    const { checkProducts } = await import("../parts/product-actions.js");
    await checkProducts([...chosen.values()].map((alert) => alert.product_id).filter(Boolean));
    for (const seconds of [1, 3, 6, 12, 20]) setTimeout(markStale, seconds * 1000);
  }
  return [
    button("Check now", check, "small"),
    button("Pause", pausing(true, "paused"), "small"),
    button("Resume", pausing(false, "resumed"), "small"),
    button("Re-arm", act({ action: "rearm" }, "re-armed", canRearm), "small"),
    button(
      "Tag",
      () => formDialog(`Tag ${count(chosen.size, "alert")}`, tagFields(), "Save", retag),
      "small",
    ),
    button(
      "Delete",
      () =>
        confirmThen(
          `Delete ${count(chosen.size, "alert")}?`,
          "Their products keep their history.",
          "Delete",
          act({ action: "delete" }, "deleted"),
        ),
      "small",
    ),
  ];
}

const welcome = () =>
  emptyCard(
    "Nothing to watch yet",
    "Paste a link from any shop, name your price, and Lowtide tells you once when it really drops.",
    [link("Add your first alert", "/app/add", "primary"), link("Import a list", "/app/import")],
  );

export default async function alerts({ query, signal }) {
  const asked = Object.fromEntries(
    ["search", "tag", "show", "sort", "offset"].map((name) => [name, query.get(name)]),
  );
  const chosen = new Map();
  const [list, groups, tags, bulk] = [
    h("div.stack"),
    h("div.groups"),
    h("span.contents"),
    h("div.bulk.row"),
  ];
  const search = input("search", {
    type: "search",
    maxlength: 200,
    placeholder: "Search",
    "aria-label": "Search your alerts",
    value: asked.search,
  });
  const sort = select("sort", SORTS, asked.sort ?? "newest", {
    "aria-label": "Sort",
    onchange: () => change({ sort: sort.value }),
  });
  const tools = h(
    "div.tools.row.between",
    groups,
    h("div.row", h("div.search", icon("search"), search), tags, sort),
  );
  let [latest, loading, typing, counted, waiting] = [0, null, 0, null, false];

  function change(changes) {
    Object.assign(asked, { offset: null }, changes);
    history.replaceState(null, "", withQuery("/app/", asked));
    chosen.clear();
    return attempt({}, load);
  }

  function drawCounts() {
    const { groups: sizes = {}, tags: tagged = {} } = counted ?? {};
    const shown = Object.entries(GROUPS).filter(
      ([name]) => name === "all" || name === asked.show || sizes[name],
    );
    const choices = shown.map(([name, label]) => [
      name,
      [label, name in sizes && h("span.soft", number(sizes[name]))],
    ]);
    const focused = groups.contains(document.activeElement);
    fill(
      groups,
      segmented("show", "Show", choices, asked.show ?? "all", (show) => change({ show }), "chips"),
    );
    if (focused) groups.querySelector(":checked").focus();
    const names = [...new Set([...Object.keys(tagged), asked.tag])].filter(Boolean).sort();
    const onchange = ({ target }) => change({ tag: target.value });
    fill(
      tags,
      names.length > 0 &&
        select("tag", [["", "Any tag"], ...names.map((tag) => [tag, tag])], asked.tag, {
          "aria-label": "Tag",
          onchange,
        }),
    );
    if (counted) tools.hidden = !sizes.all && !sizes.tracked;
  }

  function draw({ rows, total }) {
    const offset = Number(asked.offset);
    const selectable = rows.map(({ alert }) => alert).filter((alert) => !hasNoRule(alert));
    const pick = (alerts, on) => {
      for (const alert of alerts)
        on ? chosen.set(alert.alert_id, alert) : chosen.delete(alert.alert_id);
      for (const [alert, box] of boxes) box.checked = chosen.has(alert.alert_id);
      all.checked = chosen.size > 0 && chosen.size >= selectable.length;
      all.indeterminate = chosen.size > 0 && !all.checked;
      bulk.hidden = !chosen.size;
      refill(bulk, h("strong", `${chosen.size} selected`), bulkButtons(chosen, refresh));
    };
    const box = (label, alerts) =>
      h("input", {
        type: "checkbox",
        "aria-label": label,
        onchange: ({ target }) => pick(alerts, target.checked),
      });
    const boxes = new Map(
      selectable.map((alert) => [alert, box(`Select ${nameOf(alert)}`, [alert])]),
    );
    const all = box("Select all on this page", selectable);
    const turn = (label, to) =>
      button(label, () => change({ offset: to || null }).then(() => scrollTo(0, 0)));
    // Only what is in view stays selected.
    const kept = selectable.filter((alert) => chosen.has(alert.alert_id));
    chosen.clear();
    pick(kept, true);
    if (!rows.length) {
      const narrowed = asked.search || asked.tag || (asked.show ?? "all") !== "all";
      if (!narrowed) return fill(list, welcome());
      const advice = "Try other words, or look at everything.";
      return fill(list, emptyCard("Nothing matches", advice, link("Show all", "/app/")));
    }
    const head = h(
      "div.alert.head.soft.small",
      h("label.pick", boxes.size > 0 && all),
      h("span.what", count(total, asked.show === "tracked" ? "product" : "alert")),
      h("span.sparkline", "Last 90 days"),
      h("span.now", "Price"),
      h("span.aim", "Rule"),
      h("span.state", "State"),
    );
    refill(
      list,
      h(
        "div.card.flush",
        head,
        h(
          "ul",
          rows.map((each) => row(each, boxes.get(each.alert), refresh)),
        ),
      ),
      total > PAGE &&
        h(
          "div.row.between",
          h(
            "span.soft",
            `${number(offset + 1)}–${number(offset + rows.length)} of ${number(total)}`,
          ),
          h(
            "div.row",
            offset > 0 && turn("Previous", Math.max(offset - PAGE, 0)),
            offset + PAGE < total && turn("Next", offset + PAGE),
          ),
        ),
    );
  }

  const load = () => (loading = loadPage(++latest));

  async function loadPage(own) {
    const page = await get("/overview", { ...asked, limit: PAGE });
    if (signal.aborted) return;
    if (own !== latest) return loading;
    if (!page.rows.length && asked.offset) return change({});
    waiting = page.rows.some(({ alert }) => isStarting(alert) && !alert.problem);
    draw(page);
    return page;
  }

  // Counting reads every alert, so the list does not wait for it.
  async function recount() {
    counted = await get("/overview/counts");
    drawCounts();
  }

  const refresh = () => load().then(recount);
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || change({ search: search.value }), 200);
  };
  addEventListener("lowtide:stale", () => document.hidden || recount().catch(() => {}), { signal });
  drawCounts();
  tools.hidden = (await load())?.total === 0;
  attempt({}, recount);
  keepFresh(signal, () => (waiting ? 3000 : 30_000), load);
  return h(
    "div.page",
    heading(
      "My alerts",
      null,
      link("Quotes", "/app/symbols", "quiet"),
      link([icon("plus"), "Add an alert"], "/app/add", "primary"),
    ),
    tools,
    list,
    bulk,
  );
}
