// The server's health, and each shop's budget, freshness, failures and breaker.

import { get, patch, remove } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, duration, number, sentence } from "../../lib/format.js";
import { editDialog, field, formDialog, input, select } from "../../parts/forms.js";
import { badge, button, emptyCard, link, notice, outside, tile } from "../../parts/ui.js";

const SHOPS_PER_CALL = 5000;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const rate = (perSecond) =>
  perSecond >= 1 ? `${number(perSecond, 1)} a second` : `${number(perSecond * 60, 1)} a minute`;

const INTERVALS = {
  min_interval: "With budget to spare, check every",
  hot_interval: "Hot products at least every",
  tracked_interval: "Tracked products at least every",
  min_alert_interval: "Shortest that an alert may ask for",
};

async function setIntervals(name, path, refresh) {
  const controls = await get(path);
  const boxes = Object.entries(INTERVALS).map(([setting, label]) =>
    field(label, input(setting, { value: controls[setting] })),
  );
  const help = h("p.soft", "Such as 10m, 2h or 1d. Leave one empty for the settings file's.");
  formDialog(`Intervals for ${name}`, [help, boxes], "Save", (fields) => {
    const given = Object.entries(fields).map(([setting, text]) => [setting, text.trim() || null]);
    return patch(path, Object.fromEntries(given)).then(refresh);
  });
}

const SWITCH = { null: "As in the settings file, or yes", true: "Yes", false: "No" };

async function setLists(name, path, refresh) {
  const { lists = null, list_pages } = await get(path);
  const pages = h("textarea", { name: "pages", rows: 4, value: list_pages?.join("\n") ?? "" });
  const content = [
    field("Read category pages and product lists", select("lists", SWITCH, String(lists))),
    field("More lists to read", pages, "One link a line. Lowtide finds most by itself."),
  ];
  const read = (fields) => ({
    lists: JSON.parse(fields.lists),
    list_pages: fields.pages.match(/\S+/g),
  });
  editDialog(`Lists at ${name}`, content, read, (changed) => patch(path, changed).then(refresh));
}

function overall(status) {
  const ailing = status.actors.filter((actor) => actor.problem);
  const lag = Math.max(0, ...status.lag.map((each) => each.seconds));
  const delay = status.delivery_delay_s.p99;
  const dashboard = status.dashboard_url
    ? outside("Ray dashboard", status.dashboard_url)
    : count(status.actors.length, "actor");
  return [
    h(
      "div.tiles",
      tile("Health", status.healthy ? "All at work" : "Needs a look", dashboard),
      tile(
        "Tracked products",
        number(sum(status.shops.map(({ products }) => products.hot + products.tracked))),
        `at ${count(status.shops.length, "shop")}`,
      ),
      tile("Lag", `${number(lag, 1)} s`, `${count(status.set_aside, "record")} set aside`),
      tile(
        "Delivery",
        delay == null ? "–" : `${number(delay, 1)} s`,
        delay == null ? "nothing sent yet" : "or less, for 99 in 100",
      ),
    ),
    ailing.map((actor) => notice("bad", actor.name, h("p", sentence(actor.problem)))),
  ];
}

function stateOf(shop) {
  if (shop.breaker) return badge("Breaker tripped", "bad");
  if (shop.paused) return badge("Paused");
  if (shop.backoff_until) return badge("Backing off", "warn");
  const { hot, tracked } = shop.products;
  if (shop.failing > 0)
    return shop.failing >= hot + tracked ? badge("Failing", "bad") : badge("Some pages fail", "warn");
  return shop.stretch > 1 ? badge("Over budget", "warn") : badge("Working", "good");
}

function card(shop, refresh) {
  const path = `/shops/${encodeURIComponent(shop.shop)}`;
  const { hot, tracked, untracked } = shop.products;
  const ages = [shop.oldest_price_s.hot, shop.oldest_price_s.tracked].filter((age) => age != null);
  const used = shop.needed_per_second / shop.requests_per_second;
  const failures = Object.entries(shop.failures)
    .filter(([, times]) => times)
    .map(([stage, times]) => `${number(times)} ${stage}`);
  async function limit() {
    const { requests_per_second: value } = await get(path);
    const box = field(
      "Requests a second",
      input("rate", { type: "number", min: 0, step: "any", value }),
      "Leave it empty for what the settings file says.",
    );
    formDialog(`Limit for ${shop.shop}`, box, "Save", (fields) =>
      patch(path, { requests_per_second: fields.rate ? Number(fields.rate) : null }).then(refresh),
    );
  }
  return h(
    "section.card.stack",
    h(
      "div.row.between",
      h("div.row", h("h2", shop.shop), stateOf(shop)),
      h(
        "div.row",
        shop.quarantined > 0 && link("Review quarantine", "/app/admin/quarantine", "small"),
        shop.breaker &&
          button("Reset breaker", () => remove(`${path}/breaker`).then(refresh), "small.primary"),
        button("Set limit", limit, "small"),
        button("Set intervals", () => setIntervals(shop.shop, path, refresh), "small"),
        button("Set lists", () => setLists(shop.shop, path, refresh), "small"),
        button(
          shop.paused ? "Resume" : "Pause",
          () => patch(path, { paused: !shop.paused }).then(refresh),
          "small",
        ),
      ),
    ),
    h(
      "div.tiles",
      tile(
        "Products",
        number(hot + tracked + untracked),
        `${number(hot)} hot, ${number(untracked)} untracked`,
      ),
      tile("Budget", rate(shop.requests_per_second), [
        `promises need ${used && used < 0.01 ? "under 1" : number(100 * used)}%`,
        h("progress", { value: Math.min(used, 1), "aria-hidden": "true" }),
      ]),
      tile(
        "Oldest price",
        ages.length ? duration(Math.max(...ages, 0) * 1000) : "–",
        "of those tracked",
      ),
      tile(
        "Failing now",
        number(shop.failing),
        failures.length ? `failures: ${failures.join(", ")}` : "no failures",
      ),
    ),
    shop.notes.length > 0 &&
      notice(
        shop.breaker ? "bad" : "warn",
        null,
        shop.notes.map((note) => h("p", sentence(note))),
      ),
  );
}

async function wholeStatus() {
  const status = await get("/status", { limit: SHOPS_PER_CALL });
  while (status.next) {
    const more = await get("/status", { limit: SHOPS_PER_CALL, cursor: status.next });
    status.shops.push(...more.shops);
    status.next = more.next;
  }
  return status;
}

export async function shops(refresh) {
  const status = await wholeStatus();
  const troubledFirst = status.shops.toSorted((a, b) => b.notes.length - a.notes.length);
  const none = () =>
    emptyCard("No shops yet", "A shop appears here once one of its links is added.");
  return [
    overall(status),
    status.shops.length ? troubledFirst.map((shop) => card(shop, refresh)) : none(),
  ];
}
