// The products of a category page, with one rule for those that are ticked.

import { Problem, post } from "../../lib/api.js";
import { fill, go, h } from "../../lib/dom.js";
import { count, digits, money, sentence } from "../../lib/format.js";
import { alertOptions } from "../../parts/alert-options.js";
import { checkbox, field, form, input, segmented, select, submit } from "../../parts/forms.js";
import { button, toast } from "../../parts/ui.js";

const KINDS = { percent: "Drops by", low: "New low", in_stock: "Back in stock" };
const PERIODS = { 30: "30 days", 90: "90 days", "": "All time" };
const LINKS_PER_CALL = 1000;

function describe({ title, url, price, currency, is_from, availability }) {
  const amount = currency ? money(Math.round(price * 10 ** digits(currency)), currency) : price;
  const words = `${is_from ? "from " : ""}${amount}`;
  return [title ?? url, " · ", h("strong", words), availability === "out_of_stock" && " · sold out"];
}

/** Rules that need no amount, since the products' prices differ. */
function sharedRule() {
  const share = input("percent", { inputmode: "decimal", value: "10" });
  const period = select("days", PERIODS, "90");
  const parts = {
    percent: field("Drop, %", share, "Under each product's price when its own page is first read"),
    low: field("Lowest in", period),
    in_stock: h("p.soft", "For those that can be bought now, you will be told at once."),
  };
  const fields = h("div.rule-fields.row", parts.percent);
  let kind = "percent";
  const choose = (chosen) => fill(fields, parts[(kind = chosen)]);
  function read() {
    if (kind === "low") return { rule: "low", days: Number(period.value) || null };
    if (kind === "in_stock") return { rule: "in_stock" };
    const value = Number(share.value.replace(",", ".").replace("%", ""));
    if (!(value > 0 && value < 100)) throw new Problem("Enter a percentage under 100");
    return { rule: "below", drop_percent: value };
  }
  const choices = segmented("kind", "Tell me when one", KINDS, kind, choose, "chips");
  return { element: h("div.stack", choices, fields), read };
}

/** Null if the link is not to a list of products. */
export async function productList(url) {
  const first = (await post("/checks", { url })).reading?.listed;
  if (!first) return null;
  const boxes = new Map(); // by link
  const [rows, tally] = [h("div.stack"), h("span.soft", { role: "status" })];
  const ticked = () => [...boxes.keys()].filter((link) => boxes.get(link).checked);
  const all = checkbox("all", "All", true, {
    onchange: ({ target }) => boxes.forEach((box) => (box.checked = target.checked)),
  });
  const more = button("Read the next page", readNext, "quiet");
  let next;

  function recount() {
    const chosen = ticked().length;
    all.control.checked = chosen === boxes.size;
    fill(tally, `${chosen} of ${count(boxes.size, "product")} chosen`);
  }

  function add({ offers = [], next_url }) {
    const fresh = offers.filter((offer) => !boxes.has(offer.url));
    for (const offer of fresh) {
      const row = checkbox("product", describe(offer), all.control.checked);
      boxes.set(offer.url, row.control);
      rows.append(row);
    }
    // Past their end, some lists repeat a page for ever.
    next = fresh.length > 0 && next_url;
    more.hidden = !next;
    recount();
  }

  async function readNext() {
    const { reading, problem } = await post("/checks", { url: next });
    if (!reading) throw new Problem(problem);
    add(reading.listed ?? {});
  }

  async function send(call) {
    const [links, answers] = [ticked(), []];
    if (!links.length) throw new Problem("Tick at least one product");
    while (links.length) answers.push(await call(links.splice(0, LINKS_PER_CALL)));
    return (name) => answers.flatMap((answer) => answer[name]);
  }

  const [rule, options] = [sharedRule(), await alertOptions()];
  async function save() {
    const terms = { ...rule.read(), ...options.read() };
    const result = await send((urls) => post("/alerts/bulk", { product_urls: urls, ...terms }));
    const [added, existing, refused] = ["added", "existing", "refused"].map(result);
    if (!added.length && !existing.length) throw new Problem(refused[0].reason);
    go("/app/");
    const had = existing.length ? ` You had ${existing.length} already.` : "";
    const left = refused.length ? ` ${refused.length} left out. ${sentence(refused[0].reason)}` : "";
    toast(`${count(added.length, "alert")} saved.${had}${left}`);
  }

  async function follow() {
    const result = await send((urls) => post("/products", { urls }));
    go("/app/?show=tracked");
    toast(`Now tracking ${count(result("products").length, "price")}.`);
  }

  add(first);
  return [
    h(
      "section.card.stack",
      { onchange: recount },
      h("h2", "This page lists several products"),
      h("div.row", all, tally),
      rows,
      h("div.row", more),
    ),
    h(
      "section.card.stack",
      h("h2", "Tell me when one…"),
      form(
        save,
        rule.element,
        options.element,
        h("div.row", submit("Save alerts"), button("Only track the prices", follow, "quiet")),
      ),
    ),
  ];
}
