// The panel on a shop's page: a small summary that opens into the chart and the alerts.

import { session } from "./app/lib/api.js";
import { ago } from "./app/lib/format.js";
import { verdict } from "./app/prices/verdict.js";
import { historyOf, otherShops } from "./insight.js";
import { alertLine, liveAlerts } from "./own-alerts.js";
import { ask, make, sentence } from "./shared.js";
import { sparkline } from "./sparkline.js";

const FIRST_FETCH_LOOKS = 12;
const REPORT_LANDS_MS = 3000;
const PERCENTS_OFF = [5, 10, 20];
const POINTING = "Click the price on the page.";

const state = { open: location.hash === "#open", sight: null, busy: "", problem: "" };
let refreshes = 0; // a slow answer must not replace a newer one

const button = (text, className, onclick) =>
  make("button", { type: "button", className, onclick, disabled: Boolean(state.busy) }, text);
const note = (text, className = "note") => make("p", { className }, text);
const logo = () => make("img", { src: "icons/128.png", alt: "", className: "logo" });
const amount = (cents) => (cents / 10 ** state.sight.digits).toFixed(state.sight.digits);

function money(cents) {
  const { digits, product } = state.sight;
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  const options = { style: "currency", currency: product.currency, ...places };
  return new Intl.NumberFormat(undefined, options).format(amount(cents));
}

// Every page gets the summary. The rest costs the server more, so it waits for the panel to open.
async function look() {
  const sight = await ask("look");
  const details = state.open && sight.product?.last_checked ? await ask("details") : null;
  if (details) session.minor_digits = details.minor_digits;
  return { ...sight, details };
}

async function act(busy, work) {
  Object.assign(state, { busy, problem: "" });
  draw();
  try {
    await work();
  } catch (error) {
    state.problem = sentence(error.message);
  }
  // Also after a refusal, whose cause may be a change that was made elsewhere.
  try {
    state.sight = await look();
  } catch (error) {
    state.problem ||= sentence(error.message);
  }
  state.busy = "";
  draw();
}

// A second alert of the same kind would tell of each drop twice.
const isSet = (rule, cents) =>
  state.sight.alerts.some((own) => own.rule === rule && own.target_cents === cents && !own.paused);

const setAlert = (rule, cents = null) =>
  act("Setting the alert…", () => {
    if (isSet(rule, cents)) throw new Error("you have that alert already");
    const { product_id } = state.sight.product;
    return ask("alert", { alert: { product_id, rule, target_cents: cents } });
  });

const track = () =>
  act("Your server is reading this page…", async () => {
    await ask("track");
    for (let looks = 0; looks < FIRST_FETCH_LOOKS; looks += 1) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      const { product } = await ask("look");
      if (product?.last_checked || product?.problem) return;
    }
  });

const changeAlert = (type, fields) => state.busy || act("Saving…", () => ask(type, fields));

const chooseRange = (range) => ask("range", { range }).then(refresh);

const send = () => act("Sending this page…", () => ask("send"));

/** The candidates that a text shows, whatever its separators, with or without zero decimals. */
function shownIn(text, candidates) {
  const runs = text.normalize("NFKC").match(/\d+(?:[.,'’\s]+\d+)*/g) ?? [];
  const numbers = runs.flatMap((run) => [run, ...run.split(/\s+/)]).map((run) => Number(run.replace(/\D/g, "")));
  const exact = candidates.filter(({ cents }) => numbers.includes(cents));
  const whole = candidates.filter(({ cents, digits }) => numbers.includes(cents / 10 ** digits));
  return [...new Set([...exact, ...whole])];
}

// What was clicked stays in the browser: the server hears only which of its own amounts it was.
const point = () =>
  act(POINTING, async () => {
    const { candidates, texts } = await ask("point");
    if (!texts.length) return;
    const found = texts.map((text) => shownIn(text, candidates)).find((each) => each.length);
    if (!found) throw new Error("your server does not see that amount on this page");
    if (found.length > 1) throw new Error("there are several amounts there: point at just one");
    state.busy = "Reading the page again…";
    draw();
    await ask("choose", { cents: found[0].cents });
  });

// Drawing again would lose the focus and whatever was typed, so it waits for a change.
async function refresh() {
  const [before, own] = [JSON.stringify([state.sight, state.problem]), ++refreshes];
  try {
    const sight = await look();
    if (own === refreshes) Object.assign(state, { sight, problem: "" });
  } catch (error) {
    state.problem = sentence(error.message);
  }
  if (JSON.stringify([state.sight, state.problem]) !== before) draw();
}

function toggle() {
  state.open = !state.open;
  draw();
  document.querySelector("button").focus();
  if (state.open) refresh();
}

function summary() {
  const { product, history } = state.sight;
  const low = product?.low_cents;
  const words = low
    ? [make("small", {}, "All-time low"), make("strong", {}, money(low))]
    : [make("small", {}, "Lowtide"), make("strong", {}, "Track this price")];
  const pill = make("button", { className: "pill", onclick: toggle, ariaExpanded: "false" });
  pill.append(logo(), make("span", {}, ...words), (low && sparkline(history.segments)) || "");
  return pill;
}

function figures(product) {
  const soldOut = product.availability === "out_of_stock" || product.current_cents === null;
  const figure = (name, value, className) =>
    make("div", { className }, make("small", {}, name), make("strong", {}, value));
  return make(
    "section",
    { className: "figures" },
    figure(`Checked ${ago(product.last_checked)}`, soldOut ? "Sold out" : money(product.current_cents), ""),
    product.low_cents && figure("All-time low", money(product.low_cents), "low"),
  );
}

function alerts(product) {
  const price = product.confirmed_cents;
  const choices = [];
  if (product.availability === "out_of_stock" || !price) {
    choices.push(button("Back in stock", "choice", () => setAlert("in_stock")));
  } else {
    for (const percent of PERCENTS_OFF) {
      const target = Math.floor((price * (100 - percent)) / 100);
      const choice = button(money(target), "choice", () => setAlert("below", target));
      choice.append(make("small", {}, `${percent}% off`));
      choices.push(choice);
    }
    choices.push(button("New low", "choice", () => setAlert("low")));
  }
  // A number field understands the person's own decimal mark.
  const field = make("input", { type: "number", required: true, min: amount(1), step: amount(1) });
  field.placeholder = field.ariaLabel = `Your own price, in ${product.currency}`;
  const onsubmit = (event) => {
    event.preventDefault();
    setAlert("below", Math.round(field.valueAsNumber * 10 ** state.sight.digits));
  };
  const submit = make("button", { className: "main", disabled: Boolean(state.busy) }, "Set alert");
  return [
    make("h2", {}, "Tell me at"),
    make("div", { className: "row" }, ...choices),
    product.currency && make("form", { className: "row", onsubmit }, field, submit),
  ];
}

function sending(product) {
  if (product.private) {
    const words = "Only you see this product. It updates only when you visit it.";
    return [note(words), button("Update from this page", "", send)];
  }
  const words = "Send it this open page instead: it reads the price, discards the page, and " +
    "keeps a history that only you see.";
  const why = product.problem ? sentence(`your server cannot read this page: ${product.problem}`)
    : "Your server has not been able to fetch this page yet.";
  return [note(why), note(words), button("Send this page to my server", "main", send)];
}

function details() {
  const { product, details: more, range, server } = state.sight ?? {};
  if (!state.sight) return [];
  // The panel shrinks, so that it hides little of the page.
  if (state.busy === POINTING) return [make("button", { onclick: () => ask("unpoint") }, "Cancel")];
  if (!product) {
    return [note("Your server has no history for this page yet."), button("Start tracking", "main", track)];
  }
  if (!product.last_checked) {
    if (state.sight.unsure) return [note(sentence(product.problem)), button("Point at the price", "main", point)];
    return [...sending(product), !product.problem && button("Ask it to fetch", "", track)];
  }
  const href = `${server}/app/products/${product.product_id}`;
  const own = more ? liveAlerts(more) : [];
  return [
    make("h1", {}, make("a", { href, target: "_blank", rel: "noreferrer" }, product.title ?? product.url)),
    figures(product),
    ...(more ? [verdict(more.product), ...historyOf(more, own, range, chooseRange)] : []),
    ...(more ? otherShops(more.elsewhere) : []),
    ...alerts(product),
    ...own.map((alert) => alertLine(alert, changeAlert, resize)),
    product.chosen_for === "you" && note("Your alerts follow the price that you pointed at."),
    button("Wrong price?", "", point),
    ...(product.private || product.problem ? sending(product) : []),
  ];
}

function card() {
  const shrink = make("button", { className: "icon", onclick: toggle, ariaLabel: "Shrink" }, "–");
  const close = make("button", { className: "icon", onclick: () => ask("close"), ariaLabel: "Close" }, "×");
  return make(
    "main",
    {},
    make("header", {}, logo(), make("b", {}, "Lowtide"), state.sight && shrink, close),
    ...details(),
    state.busy && make("p", { className: "note", role: "status" }, state.busy),
    state.problem && make("p", { className: "note problem", role: "alert" }, state.problem),
  );
}

function draw() {
  // A server that is away must not put an error on every page that the person opens.
  if (!state.open && !state.sight) return;
  const [focused, scrolled] = [document.activeElement?.id, scrollY];
  document.body.replaceChildren(state.open ? card() : summary());
  document.getElementById(focused)?.focus();
  scrollTo(0, scrolled);
  resize();
}

function resize() {
  const { width, height } = document.body.firstChild.getBoundingClientRect();
  ask("size", { width: Math.ceil(width), height: Math.ceil(height) });
}

refresh();
// The page's own report may have changed the price by then.
setTimeout(() => state.open || refresh(), REPORT_LANDS_MS);
