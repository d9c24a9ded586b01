// Doubtful readings, to release or reject.

import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { money, sentence } from "../../lib/format.js";
import { paged } from "../../parts/paged.js";
import { badge, button, emptyCard, entry, outside, section, toast, when } from "../../parts/ui.js";

const VERDICTS = { released: ["Released: checking again", "good"], rejected: ["Rejected", "bad"] };

function line(held, refresh) {
  const decide = (verb, done) => async () => {
    await post(`/quarantine/${held.product_id}/${verb}`, { cents: held.held_cents });
    toast(done);
    await refresh();
  };
  const state =
    VERDICTS[held.verdict] ??
    (held.needs_decision ? ["Needs you", "warn"] : ["Being checked again"]);
  return entry(
    [h("a", { href: `/app/products/${held.product_id}` }, held.title), badge(...state)],
    [
      h(
        "div.held",
        money(held.confirmed_cents, held.currency),
        " → ",
        h("strong", money(held.held_cents, held.held_currency ?? held.currency)),
      ),
      `${sentence(held.reason)} ${held.shop}, `,
      when(held.held_at),
    ],
    outside("See the page", held.url, "button.small.quiet"),
    held.verdict !== "released" &&
      held.releasable &&
      button(
        "Release",
        decide("release", "Released. It counts if the next fetch agrees."),
        "small",
      ),
    held.verdict !== "rejected" &&
      button("Reject", decide("reject", "Rejected. That price will not be accepted."), "small"),
  );
}

export async function quarantine(refresh) {
  const list = await paged("/quarantine", "quarantine", (held) => line(held, refresh));
  const none = "A price that looks wrong waits here, and alerts nobody.";
  if (!list) return emptyCard("Nothing is in doubt", none);
  return section(
    "Readings in doubt",
    "The last good price stands meanwhile. Releasing orders a fetch, and only that fetch can alert.",
    list,
  );
}
