// The only part that talks to the server. It may be stopped at any time, so all state is stored.

import { api, patternOf, webAddress } from "./shared.js";

const SCRIPTS = ["clip.js", "content.js"];
const TIMEOUT_MS = 25_000;
const MARKS_KEPT_MS = 3_600_000;

const stored = () => api.storage.local.get({ server: "", token: "", shops: [], reporting: true, range: "1y" });

async function call(name, body) {
  const { server, token } = await stored();
  let response;
  try {
    response = await fetch(`${server}/extension/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      credentials: "omit",
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  } catch {
    throw new Error(`your server at ${server} does not answer`);
  }
  const answer = await response.json().catch(() => null);
  if (response.status === 401) {
    await api.storage.local.set({ token: "" });
    throw new Error("the server does not know this pairing code, or has revoked it");
  }
  if (response.status === 413) throw new Error("this page is too large to send");
  if (!response.ok) throw new Error(answer?.detail ?? `the server answered HTTP ${response.status}`);
  return answer;
}

async function usableShops() {
  const { shops } = await stored();
  const granted = (shop) => api.permissions.contains({ origins: [patternOf(shop)] });
  const grants = await Promise.all(shops.map(granted));
  return shops.filter((_, index) => grants[index]);
}

// The browser then runs the content script on the enabled shops, and nowhere else.
const register = () =>
  navigator.locks.request("register", async () => {
    const matches = [...new Set((await usableShops()).map(patternOf))];
    await api.scripting.unregisterContentScripts();
    if (matches.length) {
      await api.scripting.registerContentScripts([{ id: "shops", js: SCRIPTS, matches }]);
    }
  });

async function setShop(shop, enabled) {
  await navigator.locks.request("shops", async () => {
    const others = (await stored()).shops.filter((each) => each !== shop);
    await api.storage.local.set({ shops: enabled ? [...others, shop].sort() : others });
  });
  await register();
}

// From the popup.
const settings = {
  async state() {
    const { server, token, reporting } = await stored();
    const state = { server, reporting, shops: await usableShops() };
    try {
      if (token) state.user = (await call("hello", {})).user;
    } catch (error) {
      state.problem = error.message;
    }
    return { ...state, paired: Boolean((await stored()).token) };
  },
  async pair({ server, token }) {
    await api.storage.session.clear();
    await api.storage.local.set({ server, token });
  },
  unpair: () => api.storage.local.set({ server: "", token: "" }),
  report: ({ reporting }) => api.storage.local.set({ reporting }),
  enable: ({ shop }) => setShop(shop, true),
  async disable({ shop }) {
    await setShop(shop, false);
    const { server, shops } = await stored();
    const pattern = patternOf(shop);
    const needed = [server, ...shops].filter(Boolean).map(patternOf);
    if (![...needed, ...api.runtime.getManifest().host_permissions].includes(pattern)) {
      await api.permissions.remove({ origins: [pattern] });
    }
  },
  async open({ tabId }) {
    await api.scripting.executeScript({ target: { tabId }, files: SCRIPTS });
    await api.tabs.sendMessage(tabId, { type: "open" }, { frameId: 0 });
  },
};

// From the content script.
const page = {
  async marks(_, { url }) {
    const { host } = new URL(url);
    const kept = (await api.storage.session.get(host))[host];
    if (kept && Date.now() - kept.at < MARKS_KEPT_MS) return kept.marks;
    const { marks } = await call("hello", { host });
    await api.storage.session.set({ [host]: { marks, at: Date.now() } });
    return marks;
  },
  async guide(_, { url }) {
    return (await stored()).reporting ? (await call("look", { url })).guide : null;
  },
  async clipping({ html, age }, { url }) {
    if ((await stored()).reporting) await call("clippings", { url, html, age_ms: age });
  },
};

// From the panel.
const toPage = (tab, message) => api.tabs.sendMessage(tab.id, message, { frameId: 0 });
const panel = {
  async look(_, { url }) {
    const { server, range } = await stored();
    return { ...(await call("look", { url })), server, range };
  },
  track: (_, { url }) => call("tracking", { url }),
  alert: ({ alert }) => call("alerts", alert),
  details: async (_, { url }) => call("details", { url, range: (await stored()).range }),
  range: ({ range }) => api.storage.local.set({ range }),
  editAlert: ({ changes }, { url }) => call("alerts/edit", { ...changes, url }),
  deleteAlert: ({ alert_id }, { url }) => call("alerts/delete", { alert_id, url }),
  async send(_, tab) {
    await call("pages", { url: tab.url, html: await toPage(tab, { type: "whole" }) });
  },
  async point(_, tab) {
    const { candidates } = await call("candidates", { url: tab.url });
    return { candidates, texts: await toPage(tab, { type: "point" }) };
  },
  unpoint: (_, tab) => toPage(tab, { type: "unpoint" }),
  choose: ({ cents }, { url }) => call("choice", { url, cents }),
  size: ({ width, height }, tab) => toPage(tab, { type: "size", width, height }),
  close: (_, tab) => toPage(tab, { type: "close" }),
};

// What a message may ask for depends on where the browser says it came from.
async function handle(message, sender) {
  const source = new URL(sender.url);
  const own = !webAddress(sender.url);
  if (own && source.pathname === "/popup.html") return settings[message.type](message);
  const { token, shops } = await stored();
  if (!token) throw new Error("this browser is not paired with a server");
  if (!shops.includes(webAddress(sender.tab?.url)?.origin)) {
    throw new Error("Lowtide is not enabled on this shop");
  }
  return (own ? panel : page)[message.type](message, sender.tab);
}

api.runtime.onMessage.addListener((message, sender, answer) => {
  handle(message, sender).then(
    (value) => answer({ value }),
    (error) => answer({ error: error.message }),
  );
  return true;
});
api.runtime.onInstalled.addListener(register);
api.permissions.onAdded.addListener(register);
api.permissions.onRemoved.addListener(register);
// Where the browser allows it, this keeps the token out of the processes that run shops' pages.
api.storage.local.setAccessLevel?.({ accessLevel: "TRUSTED_CONTEXTS" }).catch(() => {});
