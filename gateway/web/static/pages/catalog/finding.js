// Searches of rival shops for the catalog's items: starting one, and how far each has come.

import { get, post } from "../../lib/api.js";
import { changeDetector, h, keepFresh, refill } from "../../lib/dom.js";
import { count, moment, number, sentence } from "../../lib/format.js";
import { field, form, input, removal, submit } from "../../parts/forms.js";
import { badge, button, entry, link, notice, section } from "../../parts/ui.js";

function line(search, { path, edits, mayStart }, load) {
  const { shop, state, products, products_read: read, problem, trouble } = search;
  const done = state === "done";
  const stop = removal(
    `Stop searching ${shop}?`,
    "The links that were found stay.",
    "Stop",
    `/searches/${search.search_id}`,
    load,
  );
  const again = () => post(`${path}/searches`, { url: search.url }).then(load);
  const figures = [
    `${number(read)} of ${count(products, "product")} read`,
    `${number(search.linked)} linked`,
    `${number(search.in_review)} sent to review`,
    search.unreadable && `${number(search.unreadable)} unreadable`,
    search.left_out && `${count(search.left_out, "link")} past the limits of a search`,
  ];
  const bar = { "aria-label": `Products read at ${shop}`, ...(products && { max: products }) };
  return entry(
    [
      shop,
      done
        ? badge(problem ? "Needs a look" : "Done", problem ? "warn" : "good")
        : badge("Searching", "accent"),
    ],
    [
      !done && h("progress", { ...bar, ...(products && { value: read }) }),
      h("div", figures.filter(Boolean).join(" · ")),
      problem
        ? notice("warn", null, sentence(problem))
        : trouble && h("div", `Not read: ${trouble}`),
      done && h("div", `It looks again ${moment(search.next_at)}.`),
    ],
    search.in_review > 0 && link("Review", `/app${path}/review`, "small.primary"),
    done && mayStart && button("Search now", again, "small"),
    edits && button("Stop", stop, "small"),
  );
}

export async function finding({ path, edits, signal }) {
  const [list, changed] = [h("ul.searches"), changeDetector()];
  let [mayStart, busy] = [false, false];
  async function load() {
    const page = await get(`${path}/searches`);
    [mayStart, busy] = [page.may_start, page.searches.some((each) => each.state !== "done")];
    const lines = () => page.searches.map((each) => line(each, { path, edits, mayStart }, load));
    if (changed(page)) refill(list, lines());
  }
  async function start({ url }, element) {
    await post(`${path}/searches`, { url });
    element.reset();
    await load();
  }
  await load();
  keepFresh(signal, () => (busy ? 1000 : 3000), load);
  const address = input("url", { required: true, inputmode: "url", placeholder: "rival.example" });
  return section(
    "Find listings at a rival",
    "Sure matches are linked, and the rest wait in Review. Lowtide comes back for new products.",
    mayStart
      ? form(start, h("div.joined", field("The shop's address", address), submit("Find")))
      : edits && notice("", null, "An admin can let you search shops, under Admin, Users."),
    list,
  );
}
