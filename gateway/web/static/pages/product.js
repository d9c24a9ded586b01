// One product: its price, whether that is a deal, its history, and the user's alerts on it.

import { get, post, session } from "../lib/api.js";
import { changeDetector, go, h, keepFresh } from "../lib/dom.js";
import { moment, money, sentence } from "../lib/format.js";
import { alertButtons } from "../parts/alert-buttons.js";
import {
  distance,
  ended,
  ladderWords,
  ruleWords,
  stateBadge,
  stockBadge,
  stockWords,
} from "../parts/alert-words.js";
import { wrongPrice } from "../parts/choice.js";
import { elsewhereCard } from "../prices/elsewhere.js";
import { confirmThen, field, removal, select } from "../parts/forms.js";
import { chosenRange, historyCard } from "../parts/history-card.js";
import { icon } from "../parts/icons.js";
import { picture } from "../parts/picture.js";
import { checkButton, editButton } from "../parts/product-actions.js";
import { reading } from "../parts/reading.js";
import { addAlert } from "../parts/rule-form.js";
import {
  button,
  download,
  entry,
  iconButton,
  live,
  notice,
  outside,
  table,
  when,
} from "../parts/ui.js";
import { verdict } from "../prices/verdict.js";

const CHANGES_SHOWN = 100;

/** A new alert reaches the schedule a moment after it is saved. */
const awaitsSchedule = ({ tier }, { tracked, alerts }) =>
  tier === "untracked" &&
  (alerts.length ? alerts.some((alert) => !ended(alert) && !alert.paused) : tracked);

function top(product, summary, refresh) {
  const { product_id: id, title, url, variants } = product;
  const onchange = ({ target }) => go(`/app/products/${target.value}`);
  return h(
    "div.product-top.row",
    h(
      "div.subject",
      picture(id, title, product.image, "large"),
      h(
        "div",
        h("p", outside(product.shop, url, "soft")),
        h("h1", title ?? url),
        h(
          "div.row",
          h("span.price", money(product.current_cents, product.currency)),
          product.last_checked && stockBadge(product),
          h(
            "span.soft.small",
            product.last_checked ? ["Checked ", when(product.last_checked)] : "Not checked yet",
          ),
          checkButton(product, refresh),
          wrongPrice(product, (chosen) => go(`/app/products/${chosen.product_id}`)),
        ),
        product.next_check_reason &&
          !product.private &&
          !awaitsSchedule(product, summary) &&
          h(
            "p.soft.small",
            product.next_check && `Next check around ${moment(product.next_check)}. `,
            product.next_check_reason,
          ),
        variants.length > 1 &&
          field(
            "Variant",
            select(
              "variant",
              variants.map((each) => [each.product_id, each.name]),
              id,
              { onchange },
            ),
          ),
      ),
    ),
    product.last_checked && verdict(product),
  );
}

/** The chart's numbers, from which an admin can strike a false price. */
function changes(product, history, refresh) {
  const format = (cents) => money(cents, product.currency);
  const canStrike = session.admin && history.resolution === "segment";
  const strike = (segment) => () =>
    confirmThen(
      "Remove this price from history?",
      `${format(segment.cents)}, from ${moment(segment.from)}, goes for all users.`,
      "Remove",
      () => post(`/products/${product.product_id}/strike`, { start: segment.from }).then(refresh),
    );
  const rows = history.segments
    .slice(-CHANGES_SHOWN)
    .reverse()
    .map((segment) => [
      moment(segment.from),
      format(segment.cents),
      stockWords(segment.availability),
      segment.source,
      ...(canStrike ? [iconButton("trash", "Remove this price", strike(segment))] : []),
    ]);
  return h(
    "div.under-chart",
    h(
      "details",
      h("summary", "Latest changes"),
      table(
        "Latest changes",
        ["From", ">Price", "Stock", "Source", ...(canStrike ? [""] : [])],
        rows,
      ),
    ),
    download("CSV", `/products/${product.product_id}/history.csv`, "quiet.small"),
  );
}

function ownAlerts(product, { alerts, tracked }, elsewhere, refresh) {
  const line = (alert) =>
    entry(
      [ruleWords(alert), stateBadge(alert)],
      [
        distance(alert)?.[0],
        ladderWords(alert),
        alert.fired_at && `last fired ${moment(alert.fired_at)}`,
        alert.note,
      ]
        .filter(Boolean)
        .join(" · "),
      alertButtons(alert, refresh),
    );
  const compared = elsewhere.item_id ? " Your comparison with other shops goes on." : "";
  const warning = `Your alerts on it are deleted. Its history is kept.${compared}`;
  const none = tracked ? "You track its price, with no alert." : "You have none on this product.";
  const path = `/products/${product.product_id}`;
  const stop = removal("Stop tracking it?", warning, "Stop tracking", path, () => go("/app/"));
  return h(
    "section.card.stack",
    h("h2", "Your alerts"),
    alerts.length
      ? h("ul", alerts.map(line))
      : h("p.soft", elsewhere.alerts.length ? "You have none on this shop alone." : none),
    h(
      "div.row",
      button(
        [icon("plus"), "Add an alert"],
        () => addAlert(product, refresh),
        alerts.length ? "" : "primary",
      ),
      tracked && editButton(product, refresh),
      tracked && button("Stop tracking", stop, "quiet"),
    ),
  );
}

function figuresCard(product, figures) {
  const rows = figures.map((each) => [
    each.days ? `${each.days} days` : "All time",
    ...[each.low_cents, each.median_cents, each.high_cents].map((cents) =>
      money(cents, product.currency),
    ),
  ]);
  return h(
    "section.card.stack",
    h("h2", "Lows and highs"),
    table("Lows and highs", ["Period", ">Low", ">Median", ">High"], rows),
    reading(product),
  );
}

export default function productPage({ params, signal }) {
  const path = `/products/${params.id}`;
  async function load(range) {
    const [history, { lines }] = await Promise.all(
      ["history", "elsewhere/history"].map((name) => get(`${path}/${name}`, { range })),
    );
    return { ...history, others: lines };
  }
  const read = () => Promise.all(["", "/summary", "/elsewhere"].map((name) => get(path + name)));
  const changed = changeDetector();
  let [redraw, unread, waitMs] = [null, false, 500];
  // One change is often followed by another, so it looks again soon and then less often.
  keepFresh(
    signal,
    () => (waitMs = Math.min(2 * waitMs, unread ? 3000 : 30_000)),
    async () => {
      if (changed(await read(), { peek: true })) await redraw();
    },
  );
  return live(async (refresh) => {
    redraw = refresh;
    const [latest, history] = await Promise.all([read(), load(chosenRange())]);
    const [product, summary, elsewhere] = latest;
    changed(latest);
    [unread, waitMs] = [elsewhere.offers.some((each) => !each.last_checked), 500];
    const options = {
      format: (cents, short) => money(cents, product.currency, short),
      targets: [
        ...new Set(
          summary.alerts.filter((alert) => !ended(alert)).map((alert) => alert.target_cents),
        ),
      ].filter(Boolean),
      firings: summary.firings,
      shop: product.shop,
    };
    return h(
      "div.page",
      top(product, summary, refresh),
      product.private &&
        notice(
          "",
          null,
          "Only you see this product. It updates only when you visit it with the extension.",
        ),
      product.chosen_for === "you" &&
        notice("", null, "You chose where this price is read. That holds only for you."),
      product.problem &&
        notice("warn", "The latest check gave no price", h("p", sentence(product.problem))),
      historyCard(history, load, options, (shown) => changes(product, shown, refresh)),
      elsewhereCard(product, elsewhere, refresh),
      h(
        "div.columns.wide",
        ownAlerts(product, summary, elsewhere, refresh),
        figuresCard(product, summary.figures),
      ),
    );
  });
}
