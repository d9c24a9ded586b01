// The frame around every page, and which page an address leads to.

import { loadSession, session } from "./lib/api.js";
import { fill, h, markStale, rememberPlace, restorePlace } from "./lib/dom.js";
import { ago } from "./lib/format.js";
import { news, watchNews } from "./lib/news.js";
import { registerWorker } from "./lib/push.js";
import { applyTheme } from "./lib/theme.js";
import { PAGES } from "./pages.js";
import { icon } from "./parts/icons.js";
import { button, empty, link } from "./parts/ui.js";

const main = document.getElementById("main");
const unread = h("span.count", { hidden: true });
let visit = new AbortController();
let shownPath = "";

function locate() {
  const path = location.pathname.replace(/^\/app\/?|\/$/g, "");
  for (const page of PAGES) {
    const found = new RegExp(`^${page.path.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`).exec(path);
    if (found) return { page, params: found.groups ?? {} };
  }
  return {};
}

function drawFrame(current) {
  const tabs = PAGES.filter((page) => page.tab && (session.admin || !page.admin)).map((page) => {
    const here = page.path === (current?.under ?? current?.path);
    const attributes = { href: `/app/${page.path}`, "aria-current": here && "page" };
    return h("a", attributes, icon(page.icon), page.tab, page.path === "inbox" && unread);
  });
  const mark = h("img", { src: new URL("icons/icon.svg", import.meta.url), alt: "" });
  fill(
    document.getElementById("top"),
    h("a.brand", { href: "/app/" }, mark, "Lowtide"),
    session.user && h("nav", { "aria-label": "Main" }, tabs),
  );
}

async function content(page, params, signal) {
  const home = link("Go to your alerts", "/app/", "primary");
  if (!page) return empty("There is no such page", "The address may be mistyped.", home, "h1");
  try {
    const name = session.user || page.open ? page.module : "sign-in";
    const module = await import(`./pages/${name}.js`);
    return await module.default({ params, query: new URLSearchParams(location.search), signal });
  } catch (error) {
    if (error.status === undefined) console.error(error);
    const again = button("Try again", () => location.reload(), "primary");
    const lasting = [403, 404].includes(error.status);
    return empty("This page could not be shown", error.message, lasting ? home : again, "h1");
  }
}

async function show({ moved = false, returned = false } = {}) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { page, params } = locate();
  shownPath = location.pathname + location.search;
  main.ariaBusy = true;
  const shown = await content(page, params, signal);
  if (signal.aborted) return;
  main.ariaBusy = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  drawFrame(page);
  fill(main, shown);
  document.title = `${main.querySelector("h1")?.textContent} · Lowtide`;
  const first = main.querySelector("[data-first]");
  if (first || moved) (first ?? main).focus({ preventScroll: true });
  if (moved) scrollTo(0, 0);
  if (returned) restorePlace();
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
  if (session.user) watchNews();
}

// By a double click's second half, another row's button may have moved under the pointer.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='/app/']");
  if (!anchor || anchor.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  rememberPlace(anchor);
  history.pushState(null, "", anchor.href);
  show({ moved: true });
});

addEventListener("popstate", () => {
  // A jump within a page keeps what has been typed into it. A sign-in link must be followed.
  const elsewhere = location.pathname + location.search !== shownPath;
  if (elsewhere || location.pathname === "/app/sign-in") show({ returned: true });
});
addEventListener("online", markStale);
document.addEventListener("visibilitychange", markStale);
news.addEventListener("arrived", markStale);
setInterval(() => {
  for (const time of document.querySelectorAll("time.ago")) fill(time, ago(time.dateTime));
}, 20_000);
addEventListener("lowtide:go", (event) => show(event.detail));
news.addEventListener("unread", () => {
  unread.hidden = !news.unread;
  fill(unread, news.unread > 99 ? "99+" : news.unread, h("span.unseen", " unread"));
});

applyTheme();
try {
  const first = locate().page?.module ?? "sign-in";
  await Promise.all([loadSession(), import(`./pages/${first}.js`)]);
  await show();
  registerWorker()?.catch(() => {}); // private windows refuse, and only push needs it
} catch (error) {
  const again = button("Try again", () => location.reload(), "primary");
  fill(main, empty("Lowtide does not answer", error.message, again, "h1"));
}
