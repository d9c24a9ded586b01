// Every notification, newest first. New ones arrive by themselves.

import { get, session } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { money, percent } from "../lib/format.js";
import { markRead, news, readUntil } from "../lib/news.js";
import { addressOf } from "../parts/alert-words.js";
import { picture } from "../parts/picture.js";
import { attempt, badge, button, empty, heading, link, outside, prose, when } from "../parts/ui.js";
import { deliveries } from "./inbox/deliveries.js";

const PAGE = 50;
const CATCH_UP_MAX = 500;

function prices({ cents, previous_cents: before, usual_cents: usual, currency }) {
  const against =
    usual &&
    cents !== usual &&
    `${percent(usual - cents, usual)} ${cents < usual ? "below" : "above"} usual`;
  return h(
    "div.row",
    h("span.amount", money(cents, currency)),
    before && before !== cents && h("span.soft", "was ", h("s", money(before, currency))),
    against && badge(against, cents < usual ? "good" : "warn"),
  );
}

function item(each, seenUntil) {
  const { product_id: product, headline } = each;
  const message = each.message.replace(`${headline}.\n`, "");
  const isNew = Date.parse(each.created_at) > seenUntil;
  return h(
    `li.notification${isNew ? ".new" : ""}`,
    picture(product, each.title ?? "Lowtide", product),
    h(
      "div.what",
      addressOf(each) ? h("a", { href: addressOf(each) }, headline) : h("strong", headline),
      product
        ? [
            each.cents && prices(each),
            each.unconfirmed && h("p.soft", "The shop refuses Lowtide. Two shoppers reported this."),
            each.note && h("p.soft", `Your note: ${each.note}`),
          ]
        : h("p.soft.lines", prose(message)),
      h("div.soft.small", when(each.created_at), isNew && h("span.fresh", "New")),
      deliveries(each.notification_id),
    ),
    each.url && outside("Open shop", each.url, "button.small"),
    session.admin &&
      each.type === "notice" &&
      /`lowtide (quarantine|status|shop)/.test(each.message) &&
      link("Review", "/app/admin/quarantine", "small"),
  );
}

export default async function inbox({ signal }) {
  const seenUntil = readUntil();
  const shown = new Map();
  const [card, list, older] = [
    h("div.card.flush"),
    h("ul", { "aria-live": "polite" }),
    h("div.row"),
  ];
  const read = (cursor) => get("/notifications", { limit: PAGE, cursor });
  const isShown = (each) => shown.has(each.notification_id);
  const offerOlder = (next) => fill(older, next && button("Show older", () => loadOlder(next)));

  /** Each new one goes before the one that follows it, or else last. */
  function place(notifications) {
    let following = null;
    for (const each of notifications.toReversed()) {
      if (!isShown(each))
        shown.set(each.notification_id, list.insertBefore(item(each, seenUntil), following));
      following = shown.get(each.notification_id);
    }
  }

  async function loadOlder(cursor) {
    const { notifications, next } = await read(cursor);
    place(notifications);
    offerOlder(next);
  }

  /** Reads back to what is shown. If that is too far, it starts afresh, and so leaves no hole. */
  async function load() {
    let { notifications, next } = await read();
    const joins = () => notifications.some(isShown);
    while (shown.size && next && !joins() && notifications.length < CATCH_UP_MAX) {
      const page = await read(next);
      [notifications, next] = [[...notifications, ...page.notifications], page.next];
    }
    if (!joins()) {
      shown.clear();
      fill(list);
      offerOlder(next);
    }
    place(notifications);
    if (notifications.length) markRead(Date.parse(notifications[0].created_at));
    if (!shown.size) {
      const text =
        "When a price really drops it appears here, once. Add a channel to be told on your phone too.";
      fill(card, empty("All quiet", text, link("Set up notifications", "/app/settings")));
    } else if (!card.contains(list)) fill(card, list);
  }

  await load();
  let turn = Promise.resolve(); // one at a time, or a slow answer could replace a newer one
  const catchUp = () => (turn = turn.then(() => attempt({}, load)));
  for (const event of ["arrived", "started"]) news.addEventListener(event, catchUp, { signal });
  return h("div.page.narrow", heading("Inbox"), card, older);
}
