// What else may act for a user: API keys, and copies of the extension.

import { get, post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { day } from "../../lib/format.js";
import { field, form, input, removal, select, showSecret, submit } from "../../parts/forms.js";
import { badge, button, download, entry, section } from "../../parts/ui.js";

const BADGES = { read: "Read-only", feed: "Feed" };
const SCOPES = [
  ["all", "Do all that I can"],
  ["read", "Only read"],
  ["feed", "Only open my notifications as an Atom feed"],
];

function revocable(list, pathOf, warning, refresh) {
  const revoke = (each) =>
    removal(`Revoke ${each.label || "it"}?`, warning, "Revoke", pathOf(each), refresh);
  const line = (each) =>
    entry(
      [each.label || "Unnamed", BADGES[each.scope] && badge(BADGES[each.scope])],
      `Added ${day(each.created_at)}`,
      button("Revoke", revoke(each), "small"),
    );
  return list.length > 0 && h("ul", list.map(line));
}

const maker = (label, placeholder, verb, make, more) =>
  form(
    make,
    more,
    h(
      "div.joined",
      field(label, input("label", { maxlength: 200, placeholder })),
      submit(verb, ""),
    ),
  );

export async function keys(refresh) {
  async function make(body) {
    const { key, feed_url: feed } = await post("/keys", body);
    await refresh();
    const advice = "Keep it somewhere safe. It is shown only now.";
    if (feed) showSecret("Your private feed", "Address for a feed reader", feed, advice);
    else showSecret("Your new key", "API key", key, advice);
  }
  return section(
    "API keys",
    ["A key lets a program act for you. ", h("a", { href: "/app/api" }, "Read about the API"), "."],
    revocable(
      (await get("/keys")).keys,
      (key) => `/keys/${key.key_id}`,
      "Programs that use it stop working, and browsers that signed in with it are signed out.",
      refresh,
    ),
    maker(
      "What is the new key for?",
      "Home automation",
      "Make a key",
      make,
      field("A new key may", select("scope", SCOPES, "all")),
    ),
  );
}

export async function installs(refresh) {
  async function pair(body) {
    const { pairing_code: code } = await post("/installs", body);
    await refresh();
    const advice = "Click the Lowtide icon in the toolbar and paste this. It is shown only now.";
    showSecret("Pair this browser", "Pairing code", code, advice);
  }
  const paired = (await get("/installs", { limit: 1000 })).installs;
  return [
    section(
      "Browser extension",
      "It shows a product's history while you shop, and reads pages that turn the server away.",
      h(
        "ul",
        entry(
          "Chrome, Edge or Chromium",
          "Unzip it, open chrome://extensions, turn on Developer mode and choose Load unpacked.",
          download("For Chromium", "/extension/chromium.zip", "small"),
        ),
        entry(
          "Firefox",
          "Open about:debugging, then This Firefox, then Load Temporary Add-on.",
          download("For Firefox", "/extension/firefox.zip", "small"),
        ),
      ),
    ),
    section(
      "Paired browsers",
      !paired.length && "None yet. Pairing gives one copy of the extension a token of its own.",
      revocable(
        paired,
        (install) => `/installs/${install.install_id}`,
        "That browser's extension stops working.",
        refresh,
      ),
      maker("Name of the browser", "Laptop", "Pair a browser", pair),
    ),
  ];
}
