// Signing in elsewhere and out, the theme, and a user's own data.

import { Problem, post, remove, session } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { applyTheme, theme } from "../../lib/theme.js";
import { field, formDialog, input, segmented, showSecret } from "../../parts/forms.js";
import { button, download, section } from "../../parts/ui.js";

// A fresh load, so that nothing of this user stays in memory.
const leave = () => location.assign("/app/");

export function account() {
  async function another() {
    const { url } = await post("/sign-in-links");
    const advice = "Open this link there. It works once, within a day.";
    showSecret("Sign in on another device", "Sign-in link", url.replace("#now=", "#link="), advice);
  }
  return section(
    `Signed in as ${session.user}`,
    null,
    h(
      "div.row",
      button("Sign in on another device", another),
      button("Sign out", () => remove("/session").then(leave)),
      button(
        "Sign out everywhere",
        () => remove("/session", { everywhere: true }).then(leave),
        "quiet",
      ),
    ),
  );
}

export const appearance = () =>
  section(
    "Appearance",
    null,
    h(
      "div.row",
      segmented(
        "theme",
        "Theme",
        { system: "Automatic", light: "Light", dark: "Dark" },
        theme(),
        applyTheme,
      ),
    ),
  );

export function ownData() {
  async function erase({ name }) {
    if (name.trim() !== session.user) throw new Problem(`Type ${session.user} to confirm`);
    await remove("/me");
    leave();
  }
  const warning =
    "Your alerts, channels, keys and notifications are erased for good. Public price history stays.";
  const ask = () =>
    formDialog(
      "Delete your account?",
      [h("p.soft", warning), field(`Type ${session.user} to confirm`, input("name"))],
      "Delete my account",
      erase,
      "danger",
    );
  return section(
    "Your data",
    "The export holds everything of yours except secrets.",
    h(
      "div.row",
      download("Export", "/me/export"),
      session.user !== "admin" && button("Delete my account", ask, "quiet"),
    ),
  );
}
