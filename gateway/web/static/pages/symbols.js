// The symbols that the server knows, with their latest quotes.

import { get, session } from "../lib/api.js";
import { changeDetector, go, h, keepFresh, refill } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { field, input } from "../parts/forms.js";
import { badge, button, empty, entry, heading, when } from "../parts/ui.js";
import { editSymbol } from "./symbol/managing.js";
import { addressOf, amount } from "./symbol/words.js";

const PAGE = 50;
const SHOWN_MAX = 1000;

const line = (found) =>
  entry(
    [
      h("a", { href: addressOf(found.symbol) }, found.symbol),
      found.trading && badge("Trading", "good"),
    ],
    [
      found.name && h("div", found.name),
      found.problem && h("div", sentence(found.problem)),
      !found.price && !found.problem && h("div", "No quote yet"),
    ],
    found.price && [
      h("strong", amount(found.price, found)),
      h("span.soft.small", when(found.quoted_at)),
    ],
  );

export default async function symbolsPage({ signal }) {
  const [list, changed] = [h("div.stack"), changeDetector()];
  const search = input("q", {
    type: "search",
    autocapitalize: "characters",
    oninput: () => load().catch(() => {}),
  });
  const add = () => editSymbol(null, ({ symbol }) => go(addressOf(symbol)));
  const advice = session.admin
    ? "Add one and load its bars, or set up a feed of quotes."
    : "An admin adds symbols and their sources.";
  let [limit, latest] = [PAGE, 0];
  async function load() {
    const own = ++latest;
    const page = await get("/symbols", { q: search.value, limit });
    if (own !== latest || !changed([page, search.value])) return;
    const more = () => load((limit += PAGE));
    refill(
      list,
      page.symbols.length
        ? h("ul", page.symbols.map(line))
        : search.value
          ? h("p", "No symbol starts like that.")
          : empty("No symbols yet", advice),
      page.next &&
        (limit < SHOWN_MAX
          ? h("div.row", button("Show more", more))
          : h("p.soft", "Search for the rest.")),
    );
  }
  await load();
  keepFresh(signal, () => 10_000, load);
  return h(
    "div.page.narrow",
    heading(
      "Quotes",
      "Shares, funds and coins.",
      session.admin && button("Add a symbol", add, "primary"),
    ),
    h("section.card.stack", field("Find a symbol", search), list),
  );
}
