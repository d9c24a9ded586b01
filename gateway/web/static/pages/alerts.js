// All of a user's alerts. What is searched for and shown lives in the address.

import { get, patch, remove, withQuery } from "../lib/api.js";
import { fill, h, keepFresh } from "../lib/dom.js";
import { count, money, number, sentence } from "../lib/format.js";
import { news } from "../lib/news.js";
import { alertButtons } from "../parts/alert-buttons.js";
import { parseTags } from "../parts/alert-options.js";
import {
  addressOf,
  distance,
  hasNoRule,
  nameOf,
  ruleWords,
  stateBadge,
  stockWords,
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

function row({ alert, sparkline: values, shop, has_picture, private: own }, box, refresh) {
  const name = nameOf(alert);
  const [gap, reached] = distance(alert) ?? [];
  const about = [
    shop ?? alert.facts?.shop,
    alert.facts?.converted_from && `converted from ${alert.facts.converted_from}`,
    own && "updates on your visits",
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
          stockWords(alert.availability),
        ),
    ),
    h("div.aim", h("div", ruleWords(alert)), h(`div.small.${reached ? "reached" : "soft"}`, gap)),
    h(
      "div.state",
      stateBadge(alert),
      h("div.soft.small", alert.last_checked ? when(alert.last_checked) : "not checked yet"),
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
    patch("/alerts", { alert_ids: alerts.map((alert) => alert.alert_id), ...terms });
  const finish = async (done) => {
    toast(`${count(chosen.size, "alert")} ${done}.`);
    chosen.clear();
    await refresh();
  };
  const act = (terms, done) => () => send([...chosen.values()], terms).then(() => finish(done));
  async function retag({ add, drop }) {
    const tagsOf = (alert) =>
      [...new Set([...alert.tags, ...parseTags(add)])].filter(
        (tag) => !parseTags(drop).includes(tag),
      );
    const alike = Map.groupBy(chosen.values(), (alert) => tagsOf(alert).join());
    await Promise.all(
      [...alike.values()].map((alerts) => send(alerts, { changes: { tags: tagsOf(alerts[0]) } })),
    );
    await finish("tagged");
  }
  const tagFields = () => [
    field("Add tags", input("add"), "Separated by commas"),
    field("Remove tags", input("drop")),
  ];
  return [
    button("Pause", act({ changes: { paused: true } }, "paused"), "small"),
    button("Resume", act({ changes: { paused: false } }, "resumed"), "small"),
    button("Re-arm", act({ action: "rearm" }, "re-armed"), "small"),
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
  let [latest, typing, counted, waiting] = [0, 0, null, false];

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
      fill(bulk, h("strong", `${chosen.size} selected`), bulkButtons(chosen, refresh));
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
    pick(
      selectable.filter((alert) => chosen.has(alert.alert_id)),
      true,
    );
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
    fill(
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

  async function load() {
    const own = ++latest;
    const page = await get("/overview", { ...asked, limit: PAGE });
    if (own !== latest || signal.aborted) return;
    if (!page.rows.length && asked.offset) return change({});
    // Drawing afresh would lose the keyboard's place.
    const places = () => [...list.querySelectorAll("a, button, input")];
    const place = places().indexOf(document.activeElement);
    waiting = page.rows.some(({ alert }) => !alert.last_checked && !alert.problem);
    draw(page);
    places()[place]?.focus({ preventScroll: true });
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
  news.addEventListener("arrived", () => attempt({}, refresh), { signal });
  drawCounts();
  tools.hidden = (await load())?.total === 0;
  attempt({}, recount);
  keepFresh(signal, () => (waiting ? 3000 : 30_000), load);
  return h(
    "div.page",
    heading("My alerts", null, link([icon("plus"), "Add an alert"], "/app/add", "primary")),
    tools,
    list,
    bulk,
  );
}
