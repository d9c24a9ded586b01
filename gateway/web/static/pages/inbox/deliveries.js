// How each notification's deliveries went, with a way to send again.

import { get, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { sentence } from "../../lib/format.js";
import { channelName } from "../../parts/alert-options.js";
import { badge, button } from "../../parts/ui.js";

const STATES = {
  sent: ["Sent", "good"],
  waiting: ["Waiting", ""],
  failed: ["Not delivered", "bad"],
  cancelled: ["Cancelled", ""],
};
const NAMED_MAX = 100;
const LOOK_AGAIN_MS = 2000;

const asked = new Map(); // the places that the next request fills, by notification
let timer;

function ask(id, place, wait = 0) {
  asked.set(id, place);
  if (!wait) clearTimeout(timer);
  if (!wait || !timer) timer = setTimeout(load, wait);
}

async function load() {
  const places = [...asked].filter(([, place]) => place.isConnected || !place.dataset.looks);
  asked.clear();
  timer = null;
  for (const [id, place] of places.splice(NAMED_MAX)) ask(id, place);
  if (!places.length) return;
  const notifications = places.map(([id]) => id).join();
  const answer = await get("/deliveries", { notifications }).catch(() => null);
  for (const [id, place] of places) {
    const found = answer?.deliveries[id];
    const looks = (place.dataset.looks = Number(place.dataset.looks ?? 0) + 1);
    if (found) fill(place, found.map((each) => line(id, each, place)));
    // A new notification's deliveries may not have been made yet.
    const unsettled = found?.some((each) => each.state === "waiting" && !each.held_for);
    if (!found || unsettled || (!found.length && looks === 1)) ask(id, place, LOOK_AGAIN_MS);
  }
}

function line(id, delivery, place) {
  const { channel_id, state, held_for, problem } = delivery;
  const again = () => post(`/notifications/${id}/resend`, { channel_id }).then(() => ask(id, place));
  return h(
    "div.row",
    badge(...STATES[state]),
    h("strong", channelName(delivery)),
    held_for && h("span", `Held for ${held_for}.`),
    problem && h("span", sentence(problem)),
    state === "failed" && button("Send again", again, "small"),
  );
}

export function deliveries(id) {
  const place = h("div.stack.soft.small");
  ask(id, place);
  return place;
}
