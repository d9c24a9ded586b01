// Builds elements. A string is always text, so nothing from a user or a shop can become markup.

const PROPERTIES = new Set(["value", "checked"]);

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  fill(element, rest);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (PROPERTIES.has(name)) element[name] = value ?? "";
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return element;
}

/** h("a.quiet", { href, onclick }, "text", node, [more]). Null and false are left out. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);

export const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const links = () => [...document.querySelectorAll("main a")];

/** For Back. Rows out of view have no true height, so the place is kept by a link where it can be. */
export function rememberPlace(anchor) {
  const href = links().includes(anchor) ? anchor.href : null;
  const nth = links().filter((each) => each.href === href).indexOf(anchor);
  const place = { href, nth, top: anchor?.getBoundingClientRect().top, scrolled: scrollY };
  history.replaceState({ place }, "");
}

export async function restorePlace() {
  const { href, nth, top, scrolled } = history.state?.place ?? { scrolled: 0 };
  const anchor = links().filter((each) => each.href === href)[nth];
  if (!anchor) return scrollTo(0, scrolled);
  anchor.focus({ preventScroll: true });
  // Each move lays out the rows that it brings into view, which shifts the link again.
  for (let frame = 0; frame < 4 && anchor.isConnected; frame++) {
    scrollBy({ top: anchor.getBoundingClientRect().top - top, behavior: "instant" });
    await new Promise(requestAnimationFrame);
  }
}

/** Show another page, or with no address this one afresh. */
export function go(address, { replace = false } = {}) {
  if (address && !replace) rememberPlace();
  if (address) history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new CustomEvent("lowtide:go", { detail: { moved: Boolean(address) } }));
}

/** Tells the page that what it shows may be out of date. */
export const markStale = () => dispatchEvent(new Event("lowtide:stale"));

/**
 * Runs `action` now and then while the page is in view, and at once when it is marked stale, until
 * `signal` ends. A failure is quiet.
 */
export function keepFresh(signal, intervalMs, action) {
  let timer;
  function wait() {
    clearTimeout(timer);
    timer = setTimeout(run, intervalMs());
  }
  async function run() {
    if (signal.aborted) return;
    if (!document.hidden) await action().catch(() => {});
    wait();
  }
  addEventListener("lowtide:stale", run, { signal });
  wait();
}

/** Redraws `holder`, keeping its open parts open and the keyboard's place. */
export function refill(holder, ...children) {
  const all = (selector) => [...holder.querySelectorAll(selector)];
  const controls = () => all("a, button, input, select, summary, [tabindex]");
  const name = (details) => details.firstChild.textContent;
  const place = controls().indexOf(document.activeElement);
  const open = all("details[open]").map(name);
  fill(holder, children);
  for (const details of all("details")) details.open ||= open.includes(name(details));
  controls()[place]?.focus({ preventScroll: true });
  return holder;
}

/** A test of whether data differs from the last given without `peek`. Times count by the minute. */
export function changeDetector() {
  let last;
  function coarse(key, value) {
    if (key === "age_seconds") return Math.floor(value / 60);
    if (key === "next_check") return null; // an estimate, which moves with the clock
    return ["last_checked", "quoted_at"].includes(key) ? value?.slice(0, 16) : value;
  }
  return (data, { peek = false } = {}) => {
    const [before, now] = [last, JSON.stringify(data, coarse)];
    if (!peek) last = now;
    return now !== before;
  };
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
