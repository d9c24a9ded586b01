// Where notifications go.

import { get, patch, post, session } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { sentence } from "../../lib/format.js";
import { subscribe } from "../../lib/push.js";
import { channelName } from "../../parts/alert-options.js";
import {
  checkbox,
  editDialog,
  field,
  formDialog,
  input,
  removal,
  segmented,
  select,
  showSecret,
} from "../../parts/forms.js";
import { icon } from "../../parts/icons.js";
import { badge, button, entry, iconButton, section, toast } from "../../parts/ui.js";

// Each kind: its name, advice, and fields as [name, label, attributes].
const KINDS = {
  push: ["This device", "Notifications from this browser, even while Lowtide is closed.", []],
  email: [
    "Email",
    "The address gets a link to confirm it first.",
    [["address", "Address", { type: "email" }]],
  ],
  ntfy: [
    "ntfy",
    "Subscribe to the same topic in the ntfy app. Choose a name that nobody can guess.",
    [
      ["url", "Topic's address", { type: "url" }],
      ["token", "Access token (optional)", { required: false }],
    ],
  ],
  telegram: [
    "Telegram",
    "Make a bot with BotFather, and send it a message first.",
    [
      ["bot_token", "Bot token"],
      ["chat_id", "Chat id"],
    ],
  ],
  discord: [
    "Discord",
    "In the channel's settings, under Integrations, make a webhook and copy its address.",
    [["url", "Address", { type: "url" }]],
  ],
  slack: [
    "Slack",
    "Add an incoming webhook to a channel, and copy its address.",
    [["url", "Address", { type: "url" }]],
  ],
  webhook: [
    "Webhook",
    "A signed POST for each notification, as Standard Webhooks describes.",
    [["url", "Address", { type: "url" }]],
  ],
  apprise: [
    "Apprise",
    "Any service that Apprise supports. For admins only.",
    [["url", "Apprise URL"]],
  ],
};
const STATES = {
  working: ["On", "good"],
  failing: ["Failing", "warn"],
  disabled: ["Disabled", "bad"],
  unconfirmed: ["Unconfirmed", "warn"],
  off: ["Off", ""],
};

function optionFields(all, channel = {}) {
  const others = all
    .filter((each) => each !== channel)
    .map((each) => [each.channel_id, channelName(each)]);
  return [
    field("Name (optional)", input("label", { value: channel.label, maxlength: 200 })),
    field(
      "Your own words (optional)",
      h("textarea", { name: "template", rows: 2, maxlength: 2000 }, channel.template),
      "Such as {title} is {price}. Also {previous}, {target}, {shop}, {url} and {note}.",
    ),
    others.length > 0 &&
      field(
        "If it fails, use",
        select("fallback", [["", "Nothing else"], ...others], channel.fallback),
      ),
    h(
      "div",
      checkbox("only_fallback", "Use this one only when another fails", channel.only_fallback),
      checkbox("digest", "Send one digest a day instead", channel.digest),
      checkbox("ignore_quiet_hours", "Send during quiet hours too", channel.ignore_quiet_hours),
    ),
  ];
}

const optionsIn = (fields) => ({
  label: fields.label,
  template: fields.template,
  fallback: fields.fallback || null,
  only_fallback: "only_fallback" in fields,
  digest: "digest" in fields,
  ignore_quiet_hours: "ignore_quiet_hours" in fields,
});

function add(all, refresh) {
  const own = h("div.stack");
  const choose = (type) => {
    const [, advice, fields] = KINDS[type];
    fill(
      own,
      h("p.soft", advice),
      fields.map(([name, label, more]) => field(label, input(name, { required: true, ...more }))),
    );
  };
  const kinds = Object.entries(KINDS).filter(([type]) => session.admin || type !== "apprise");
  async function save(fields) {
    const { type } = fields;
    const given = KINDS[type][2].map(([name]) => [name, fields[name] || null]);
    const options = optionsIn(fields);
    const made = await (type === "push"
      ? subscribe(options)
      : post("/channels", { type, ...Object.fromEntries(given), ...options }));
    await refresh();
    const advice = "Check each call's signature with this secret. It is shown only now.";
    if (made.secret) showSecret("Webhook added", "Signing secret", made.secret, advice);
  }
  choose("push");
  const choices = segmented(
    "type",
    "Kind of channel",
    kinds.map(([type, [name]]) => [type, name]),
    "push",
    choose,
    "chips",
  );
  formDialog("Add a channel", [choices, own, optionFields(all)], "Add", save);
}

function line(channel, all, refresh) {
  const [path, name] = [`/channels/${channel.channel_id}`, channelName(channel)];
  const kind = channel.type === "push" ? "Browser push" : KINDS[channel.type][0];
  const stopped = ["off", "disabled"].includes(channel.state);
  async function test() {
    const { delivered, problem } = await post(`${path}/test`);
    toast(delivered ? "A test message was sent." : sentence(problem), delivered ? "" : "bad");
    await refresh();
  }
  const warning = "Messages that wait for it are cancelled.";
  const erase = removal("Delete this channel?", warning, "Delete", path, refresh);
  const resend = () => post(`${path}/confirmation`).then(() => toast("The link was sent again."));
  return entry(
    [
      channel.label || kind,
      badge(...STATES[channel.state]),
      channel.only_fallback && badge("Only as a fallback"),
      channel.digest && badge("Daily digest"),
    ],
    [channel.address, channel.problem && h("div.trouble", sentence(channel.problem))],
    channel.state === "unconfirmed"
      ? button("Send the link again", resend, "small")
      : button("Test", test, "small"),
    iconButton(stopped ? "play" : "pause", `Turn ${stopped ? "on" : "off"} ${name}`, () =>
      patch(path, { enabled: stopped }).then(refresh),
    ),
    iconButton("edit", `Edit ${name}`, () =>
      editDialog(name, optionFields(all, channel), optionsIn, (changes) =>
        patch(path, changes).then(refresh),
      ),
    ),
    iconButton("trash", `Delete ${name}`, erase),
  );
}

export async function channels(refresh) {
  const { channels: all } = await get("/channels");
  return section(
    "Channels",
    all.length
      ? "Every alert goes to your inbox, and to each of these that is not only a fallback."
      : "Alerts reach only your inbox so far. Add a channel to be told wherever you are.",
    all.length > 0 &&
      h(
        "ul",
        all.map((channel) => line(channel, all, refresh)),
      ),
    h(
      "div.row",
      button([icon("plus"), "Add a channel"], () => add(all, refresh), all.length ? "" : "primary"),
    ),
  );
}
