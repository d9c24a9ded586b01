// Pairing, the enabled shops, and the switch for reporting.

import { api, ask, make, patternOf, sentence, webAddress } from "./shared.js";

const [tab] = await api.tabs.query({ active: true, currentWindow: true });
const here = webAddress(tab?.url);

const note = (text, className = "note") => make("p", { className }, text);

async function run(work) {
  let problem;
  try {
    await work();
  } catch (error) {
    problem = error.message;
  }
  await draw(problem);
}

// A browser asks only straight after a click, and its question may close this popup. So the worker
// is told first, and nothing is awaited before asking.
async function withAccess(address, type, fields) {
  const told = ask(type, fields);
  const granted = await api.permissions.request({ origins: [patternOf(address)] });
  await told;
  if (!granted) throw new Error(`Lowtide needs your leave to reach ${new URL(address).host}`);
}

function entry(label, action, submit) {
  const field = make("input", { placeholder: label, ariaLabel: label, required: true });
  Object.assign(field, { autocomplete: "off", spellcheck: false });
  const onsubmit = (event) => {
    event.preventDefault();
    run(() => submit(field.value.trim()));
  };
  return make("form", { className: "row", onsubmit }, field, make("button", { className: "main" }, action));
}

function pair(code) {
  const url = webAddress(code);
  if (!url || !/^#[\w.-]+$/.test(url.hash)) {
    throw new Error("that is not a pairing code, which starts with your server's address");
  }
  return withAccess(url.origin, "pair", { server: url.origin, token: url.hash.slice(1) });
}

function enable(text) {
  const shop = webAddress(text.includes("://") ? text : `https://${text}`)?.origin;
  if (!shop) throw new Error("that is not a shop's address");
  return withAccess(shop, "enable", { shop });
}

async function openHere() {
  await ask("open", { tabId: tab.id });
  window.close();
}

function pairing() {
  return [
    make("h1", {}, "Pair with your server"),
    note("In Lowtide's settings choose “Pair a browser”, and paste the code here."),
    entry("Pairing code", "Pair", pair),
  ];
}

function paired({ server, user, shops, reporting }) {
  const link = (text, work) => make("button", { className: "link", onclick: () => run(work) }, text);
  const main = (text, work) => make("button", { className: "main", onclick: () => run(work) }, text);
  const line = (text, action) => make("li", {}, make("span", {}, text), action);
  const toggle = make("input", { type: "checkbox", checked: reporting });
  toggle.onchange = () => run(() => ask("report", { reporting: toggle.checked }));
  const onShop = here && here.origin !== server;
  return [
    onShop && shops.includes(here.origin) && main("Show this page's price history", openHere),
    onShop && !shops.includes(here.origin) &&
      main(`Enable on ${here.host}`, () => enable(here.origin).then(openHere)),
    make("h2", {}, "Shops"),
    !shops.length && note("Lowtide runs only on the shops that you enable."),
    make("ul", {}, ...shops.map((shop) => line(new URL(shop).host, link("Remove", () => ask("disable", { shop }))))),
    entry("A shop's address", "Add", enable),
    make("h2", {}, "Reporting"),
    make("label", {}, toggle, "Report the prices I see"),
    note("On a product that your server knows, this sends it the title, the price and the shop's product data."),
    make("h2", {}, "Server"),
    make("ul", {}, line(`Paired with ${new URL(server).host}${user ? ` as ${user}` : ""}`, link("Unpair", () => ask("unpair")))),
  ];
}

async function draw(problem) {
  const state = await ask("state");
  const trouble = problem ?? state.problem;
  const logo = make("img", { src: "icons/128.png", alt: "", className: "logo" });
  document.body.replaceChildren(
    make(
      "main",
      {},
      make("header", {}, logo, make("b", {}, "Lowtide")),
      trouble && make("p", { className: "note problem", role: "alert" }, sentence(trouble)),
      ...(state.paired ? paired(state) : pairing()),
    ),
  );
}

await draw();
