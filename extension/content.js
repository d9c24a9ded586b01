// Runs on the shops that the person enabled. The panel is a frame of the extension's own, so the
// shop can read nothing in it, and this script never holds the token or the person's alerts.

(() => {
  if (globalThis.lowtideStarted) return;
  globalThis.lowtideStarted = true;

  const api = chrome; // Firefox knows this name too
  const SETTLE_MS = 700; // for the shop's scripts to draw the price
  const ADDRESS_POLL_MS = 1000;
  const POINTED_LEVELS = 3; // an amount may be split over elements
  const POINTED_CHARACTERS = 200;

  const tell = async (type, fields) => (await api.runtime.sendMessage({ type, ...fields })).value;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let frame = null;

  function style(properties) {
    for (const [name, value] of Object.entries(properties)) {
      frame.style.setProperty(name, value, "important");
    }
  }

  function showPanel(open) {
    frame?.remove();
    frame = document.createElement("iframe");
    frame.title = "Lowtide";
    frame.src = api.runtime.getURL("panel.html") + (open ? "#open" : "");
    style({
      all: "initial",
      position: "fixed",
      right: "20px",
      bottom: "20px",
      width: "380px",
      height: "1px",
      opacity: "0",
      "max-width": "calc(100vw - 40px)",
      "max-height": "calc(100vh - 40px)",
      "z-index": "2147483647",
      "border-radius": "16px",
      "box-shadow": "0 0 0 1px rgb(10 40 50 / 12%), 0 10px 32px rgb(10 40 50 / 24%)",
    });
    document.documentElement.append(frame);
  }

  // A page that was preloaded, or opened in the background, is not yet one the person looks at.
  async function untilSeen() {
    while (document.visibilityState !== "visible") {
      await new Promise((resolve) => {
        document.addEventListener("visibilitychange", resolve, { once: true });
      });
    }
  }

  async function arrive(fresh) {
    await untilSeen();
    await pause(SETTLE_MS);
    const marks = await tell("marks");
    if (!marks || !lowtideClip.bears(document, marks)) return;
    if (!frame) showPanel(false);
    const guide = fresh && (await tell("guide"));
    const html = guide && location.href === address && lowtideClip.clip(document, guide);
    if (html) await tell("clipping", { html, age: Math.round(performance.now()) });
  }

  let endPointing = () => {};

  /** Answers with the texts around the person's next click, innermost first; none if they cancel. */
  function point(answer) {
    endPointing([]);
    const listening = new AbortController();
    const outline = document.createElement("div");
    const listen = (type, act) => addEventListener(type, act, { capture: true, signal: listening.signal });
    endPointing = (texts) => {
      endPointing = () => {};
      listening.abort();
      outline.remove();
      answer(texts);
    };
    listen("pointermove", (event) => {
      const { left, top, width, height } = event.composedPath()[0].getBoundingClientRect();
      outline.style.cssText = `position: fixed; left: ${left}px; top: ${top}px; width: ${width}px;
        height: ${height}px; outline: 2px solid #0a7d8c; pointer-events: none; z-index: 2147483646`;
    });
    listen("keydown", ({ key }) => key === "Escape" && endPointing([]));
    listen("click", (event) => {
      // The shop's own scripts must not choose, and a price is often inside a link or a buy button.
      if (!event.isTrusted) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      const texts = event.composedPath().slice(0, POINTED_LEVELS).map((each) => each.innerText ?? "");
      endPointing(texts.map((text) => text.slice(0, POINTED_CHARACTERS)));
    });
    document.documentElement.append(outline);
  }

  api.runtime.onMessage.addListener((message, _sender, answer) => {
    if (message.type === "point") {
      point(answer);
      return true; // the answer comes later
    }
    if (message.type !== "size") endPointing([]);
    if (message.type === "open") showPanel(true);
    if (message.type === "whole") return answer(lowtideClip.whole(document));
    if (message.type === "size" && frame) {
      style({ width: `${message.width}px`, height: `${message.height}px`, opacity: "1" });
    }
    if (message.type === "close") {
      frame?.remove();
      frame = null;
    }
    return answer(null);
  });

  // After the Back button, or a move within the page, its metadata may be old or another product's.
  const [load] = performance.getEntriesByType("navigation");
  const address = location.href;
  let current = address;
  arrive(load?.type !== "back_forward" && !document.wasDiscarded);
  setInterval(() => {
    if (location.href === current) return;
    current = location.href;
    endPointing([]);
    frame?.remove();
    frame = null;
    arrive(false);
  }, ADDRESS_POLL_MS);
})();
