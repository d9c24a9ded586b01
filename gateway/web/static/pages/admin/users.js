// Inviting and revoking users.

import { patch, post, session } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { day } from "../../lib/format.js";
import { checkbox, field, form, input, removal, showSecret, submit } from "../../parts/forms.js";
import { paged } from "../../parts/paged.js";
import { badge, button, entry, section } from "../../parts/ui.js";

function showLink(name, url, life) {
  const advice = `Send it to them yourself. It works once, within ${life}.`;
  showSecret(`A link for ${name}`, "Sign-in link", url, advice);
}

function line(user, refresh) {
  const link = async () =>
    showLink(user.name, (await post("/sign-in-links", { user: user.name })).url, "a day");
  const warning = "They are signed out, and their alerts, channels and keys are erased for good.";
  const path = `/users/${user.user_id}`;
  const revoke = removal(`Revoke ${user.name}?`, warning, "Revoke", path, refresh);
  const permit = () => patch(path, { may_search: !user.may_search }).then(refresh);
  return entry(
    [user.name, user.admin ? badge("Admin", "accent") : user.may_search && badge("Searches shops")],
    user.invited
      ? `Invited ${day(user.created_at)}, and has not signed in yet`
      : `Joined ${day(user.created_at)}`,
    !user.admin && button(user.may_search ? "Forbid searches" : "Allow searches", permit, "small"),
    button("Sign-in link", link, "small"),
    ![session.user, "admin"].includes(user.name) && button("Revoke", revoke, "small"),
  );
}

export async function users(refresh) {
  async function invite({ name, admin }) {
    const made = await post("/users", { name: name.trim(), admin: Boolean(admin) });
    await refresh();
    showLink(made.name, made.sign_in_url, "a week");
  }
  return [
    section(
      "Invite someone",
      session.sign_up
        ? "Anyone may also join by confirming an email address."
        : "Only those you invite can join.",
      form(
        invite,
        h(
          "div.joined",
          field("Name", input("name", { required: true, maxlength: 254 })),
          submit("Invite"),
        ),
        checkbox("admin", "Make them an admin"),
      ),
    ),
    section("Users", null, await paged("/users", "users", (user) => line(user, refresh))),
  ];
}
