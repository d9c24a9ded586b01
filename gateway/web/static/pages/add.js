// Paste a link, see what was read, choose a rule.

import { Problem, get, post } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import { money, sentence } from "../lib/format.js";
import { stockBadge } from "../parts/alert-words.js";
import { candidatesOf, choices, wrongPrice } from "../parts/choice.js";
import { field, form, input, select, submit } from "../parts/forms.js";
import { picture } from "../parts/picture.js";
import { checkButton } from "../parts/product-actions.js";
import { productList } from "./add/product-list.js";
import { reading } from "../parts/reading.js";
import { ruleFields, saveAlert } from "../parts/rule-form.js";
import { attempt, button, link, notice, toast, when } from "../parts/ui.js";
import { waysToAdd } from "../parts/ways-to-add.js";

const EXTENSION =
  "The browser extension can read the page as you see it, and keep the price for you alone.";
const MAYBE_LIST = ["not_a_product", "shell"];
const ADVICE = {
  unreachable: [
    "The shop did not answer",
    "Try again in a moment, or track it anyway, and Lowtide keeps trying.",
  ],
  queued: [
    "The page is still waiting its turn",
    "Lowtide keeps to this shop's request limit. Try again soon, or track it anyway.",
  ],
  asked_to_wait: [
    "The shop has asked Lowtide to wait",
    "Track it anyway, and Lowtide reads it when the wait is over.",
  ],
  robots: [
    "The shop's robots.txt cannot be read",
    "Lowtide fetches no page until it knows what the shop allows. Track it anyway, and it keeps trying.",
  ],
  blocked: [
    "The shop turned Lowtide away",
    `Lowtide names itself honestly and never evades a block. ${EXTENSION}`,
  ],
  forbidden: [
    "Lowtide may not fetch this link",
    `Check that it is a public product page. ${EXTENSION}`,
  ],
  sign_in: [
    "This page needs a sign-in",
    `Lowtide reads only pages that are open to everyone. ${EXTENSION}`,
  ],
  gone: [
    "There is no page at this link",
    "Open it in your browser, and copy the address from there.",
  ],
  not_a_product: [
    "This is not a product's page",
    "Open the product itself, or a category that shows prices, and copy that address.",
  ],
  unreadable: [
    "No price could be read",
    `Choose a size or colour at the shop and copy the address again, or ask an admin to give this shop a reading hint. ${EXTENSION}`,
  ],
  shell: [
    "This page is drawn by scripts",
    `An admin can turn on rendering for this shop. ${EXTENSION}`,
  ],
};

/** Apps share a link inside a sentence, and people leave out the scheme. */
function linkIn(text) {
  const found = text.match(/https?:\/\/\S+/i)?.[0];
  if (found) return found === text.trim() ? found : found.replace(/[.,;!"'>]+$/, "");
  const bare = /^\S+\.\S+$/.test(text.trim()) && !/^[a-z+]+:(?!\d)/i.test(text.trim());
  return bare ? `https://${text.trim()}` : text.trim();
}

function unread({ cause, delay, problem, product }) {
  const [title, advice] = ADVICE[delay ?? cause] ?? [
    "The price is not certain yet",
    "It is being checked again. An admin can review it in the quarantine.",
  ];
  const anyway = () =>
    post("/products", { urls: [product.url] }).then(() => go(`/app/products/${product.product_id}`));
  return notice(
    "warn",
    title,
    problem && h("p", sentence(problem)),
    h("p", advice),
    h(
      "div.row",
      product &&
        !["gone", "not_a_product", "forbidden", "sign_in"].includes(cause) &&
        button("Track it anyway", anyway),
      advice.includes(EXTENSION) && link("Get the extension", "/app/settings/extension"),
    ),
  );
}

/** A product's page that gave no price may still hold amounts to choose from. */
async function askForPrice(preview, show) {
  const { product, cause } = preview;
  const candidates =
    product && cause === "unreadable" ? await candidatesOf(product).catch(() => []) : [];
  if (!candidates.length) return unread(preview);
  return h(
    "section.card.stack",
    h("h2", "Which is the price?"),
    h("p", "Lowtide is not sure. These are the page's amounts, likeliest first."),
    choices(product, candidates, showChosen(show)),
  );
}

const showChosen = (show) => async (product) => show(await get(`/previews/${product.product_id}`));

function variants(product, show, draft) {
  if (product.variants.length < 2) return null;
  const choices = product.variants.map((each) => {
    const state =
      each.availability === "out_of_stock"
        ? "sold out"
        : money(each.current_cents, product.currency);
    return [each.product_id, `${each.name} · ${state}`];
  });
  const onchange = ({ target }) =>
    attempt({}, async () => {
      await show({ product: await get(`/products/${target.value}`) }, draft);
      document.querySelector("[name=variant]").focus();
    });
  const hint =
    product.variants_incomplete &&
    "The shop has more. For another, choose it there and paste that link.";
  return field("Variant", select("variant", choices, product.product_id, { onchange }), hint);
}

async function offer(preview, show, draft = {}) {
  const { product } = preview;
  const { product_id: id, title, url } = product;
  const rule = await ruleFields(product, undefined, draft);
  const done = () => go(`/app/products/${id}`);
  const save = () => saveAlert({ product_id: id, ...rule.read() }).then(done);
  const follow = async () => {
    await post("/products", { urls: [url] });
    toast("Now tracking its price.");
    done();
  };
  return [
    preview.problem &&
      notice(
        "warn",
        "This is the last price that could be read",
        h("p", sentence(preview.problem)),
      ),
    h(
      "section.card.stack",
      h(
        "div.subject",
        picture(id, title, product.image, "large"),
        h(
          "div",
          h("p.soft", product.shop),
          h("h2", title ?? url),
          h(
            "div.row",
            h("span.price", money(product.current_cents, product.currency)),
            stockBadge(product),
            h("span.soft.small", "Checked ", when(product.last_checked)),
            checkButton(product, (now) => show({ product: now, problem: now.problem }, draft)),
          ),
        ),
      ),
      variants(product, show, draft),
      reading(product),
      h("div.row", wrongPrice(product, showChosen(show))),
    ),
    h(
      "section.card.stack",
      h("h2", "Tell me when it…"),
      form(
        save,
        rule.element,
        h(
          "div.row",
          submit("Save alert"),
          !product.private && button("Only track the price", follow, "quiet"),
        ),
      ),
    ),
  ];
}

export default function add({ query, signal }) {
  const shared = ["url", "text", "title"].map((name) => query.get(name) ?? "").join(" ");
  const result = h("div.stack");
  const box = input("url", {
    inputmode: "url",
    required: true,
    placeholder: "https://shop.example/product",
    value: linkIn(shared),
    "data-first": true,
  });
  const show = async (preview, draft) =>
    fill(
      result,
      preview.product?.last_checked ? await offer(preview, show, draft) : await askForPrice(preview, show),
    );

  async function read() {
    box.value = linkIn(box.value);
    if (!/^https?:/i.test(box.value)) {
      fill(result);
      throw new Problem("Give a link to a web page, which starts with https:// or http://");
    }
    const waiting = h("p", "Reading the page…");
    fill(result, h("div.card.waiting", { role: "status" }, waiting));
    try {
      let preview = await post("/previews", { url: box.value });
      for (let tries = 0; preview.pending && tries < 15 && !signal.aborted; tries++) {
        waiting.textContent = "Waiting for the shop. Lowtide keeps to its request limit…";
        preview = await get(`/previews/${preview.product.product_id}`);
      }
      const list = MAYBE_LIST.includes(preview.cause) && (await productList(box.value));
      if (list) fill(result, list);
      else await show(preview.pending ? { ...preview, delay: "queued" } : preview);
    } catch (error) {
      fill(result);
      throw error;
    }
  }

  const look = submit("Look up");
  const ask = form(read, h("div.joined.large", field("Link to a product", box), look));
  box.addEventListener("paste", () =>
    setTimeout(() => /^https?:/.test(linkIn(box.value)) && look.click()),
  );
  // Any site can link here, so only a share to the installed app is read unasked.
  if (box.value && matchMedia("(display-mode: standalone)").matches) setTimeout(() => look.click());
  return h(
    "div.page.narrow",
    waysToAdd(
      "Add an alert",
      "Paste a link from any shop, and see what Lowtide reads before you decide.",
    ),
    ask,
    result,
  );
}
