// Signing in, by a link or a key. It also stands in for any page that needs a session.

import { loadSession, post, session } from "../lib/api.js";
import { fill, go, h } from "../lib/dom.js";
import { field, form, input, submit } from "../parts/forms.js";
import { notice } from "../parts/ui.js";

export const door = (title, text, ...content) =>
  h("div.page.door", h("div.card.stack", h("div", h("h1", title), h("p.soft", text)), content));

async function signIn(credential) {
  await post("/session", credential);
  await loadSession();
  if (location.pathname === "/app/sign-in") go("/app/", { replace: true });
  else go();
}

function signUp() {
  const send = async ({ email }, element) => {
    await post("/sign-up", { email });
    fill(element, notice("good", "Check your mail", h("p", `A link is on its way to ${email}.`)));
  };
  const address = input("email", { type: "email", required: true, autocomplete: "email" });
  return [
    h("hr"),
    form(send, field("Or join with your email address", address), submit("Send me a link", "")),
  ];
}

function byKey(problem) {
  const key = input("key", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "data-first": true,
  });
  // An installed app may not share the browser's cookies, so a link can be pasted here too.
  const credential = (text) =>
    text.includes("#") ? { link: text.trim().split("=").at(-1) } : { key: text };
  return door(
    "Sign in",
    "Paste a sign-in link or a key. The server's admin can make you either.",
    problem && notice("warn", null, problem),
    form(
      (fields) => signIn(credential(fields.key)),
      field("API key or sign-in link", key),
      submit("Sign in"),
    ),
    session.sign_up && signUp(),
  );
}

export default async function signInPage() {
  const given = new URLSearchParams(location.hash.slice(1));
  const link = given.get("now") ?? given.get("link");
  if (!link) return byKey();
  // Someone else's link must not swap the account unnoticed.
  if (given.has("now") && !session.user)
    return signIn({ link }).catch((error) => byKey(error.message));
  const text = session.user
    ? `You are signed in as ${session.user}. This link takes that session's place.`
    : "This link signs in one browser, once.";
  const enter = submit("Sign in");
  enter.dataset.first = true;
  return door(
    "Welcome to Lowtide",
    text,
    form(() => signIn({ link }), enter),
  );
}
