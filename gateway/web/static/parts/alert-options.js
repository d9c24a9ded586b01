// The options that any alert can have.

import { Problem, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { changedFields, checkbox, field, input, select } from "./forms.js";

const COOLDOWNS = [
  ["", "As the rule suggests"],
  ["0s", "None"],
  ["3600s", "1 hour"],
  ["21600s", "6 hours"],
  ["86400s", "1 day"],
  ["604800s", "1 week"],
];

const INTERVALS = [
  ["", "As often as the shop's others"],
  ["300s", "Every 5 minutes"],
  ["900s", "Every 15 minutes"],
  ["3600s", "Every hour"],
  ["21600s", "Every 6 hours"],
];
const UNCONFIRMED =
  "If the shop refuses Lowtide, tell me an unconfirmed price that two trusted shoppers report";

export const parseTags = (text) =>
  text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);

function endOfDay(date) {
  const end = new Date(`${date}T23:59:59`);
  if (end <= Date.now()) throw new Problem("That expiry date has passed. Choose today or later");
  return end.toISOString();
}

export const channelName = (channel) => channel.label || `${channel.type}: ${channel.address}`;

/** The fields, and `read`, which gives only what was changed, so that defaults stay defaults. */
export async function alertOptions(alert = {}, more = null, fetched = false) {
  const { channels } = await get("/channels");
  const cooldowns = new Map(COOLDOWNS);
  if (!cooldowns.has(alert.cooldown ?? ""))
    cooldowns.set(alert.cooldown, duration(parseFloat(alert.cooldown) * 1000));
  const intervals = new Map(INTERVALS);
  if (!intervals.has(alert.interval ?? ""))
    intervals.set(alert.interval, `Every ${duration(parseFloat(alert.interval) * 1000)}`);
  const controls = {
    interval: select("interval", [...intervals], alert.interval),
    note: input("note", { value: alert.note, maxlength: 1000 }),
    tags: input("tags", { value: alert.tags?.join(", ") }),
    rearm_percent: input("rearm", {
      type: "number",
      min: 0,
      max: 100,
      step: "any",
      value: alert.rearm_percent,
    }),
    cooldown: select("cooldown", [...cooldowns], alert.cooldown),
    expires_at: input("expires", {
      type: "date",
      value: alert.expires_at && new Date(alert.expires_at).toLocaleDateString("sv"),
    }),
  };
  const readers = {
    note: (text) => text,
    tags: parseTags,
    rearm_percent: (text) => (text ? Number(text) : null),
    cooldown: (text) => text || null,
    interval: (text) => text || null,
    expires_at: (text) => (text ? endOfDay(text) : null),
  };
  const first = Object.fromEntries(
    Object.entries(controls).map(([name, control]) => [name, control.value]),
  );
  const once = checkbox("once", "Fire only once", alert.once);
  const unconfirmed = checkbox("unconfirmed", UNCONFIRMED, alert.unconfirmed);
  const boxes = channels.map((channel) =>
    checkbox("channel", channelName(channel), alert.channels?.includes(channel.channel_id), {
      value: channel.channel_id,
    }),
  );
  const element = h(
    "details",
    { open: Boolean(alert.note || alert.tags?.length) },
    h("summary", "Note, tags and more"),
    h(
      "div.stack",
      h(
        "div.columns",
        field("Note", controls.note),
        field("Tags", controls.tags, "Separated by commas"),
      ),
      h(
        "div.columns",
        field("Re-arm margin, %", controls.rearm_percent, "How far it must move back"),
        field("Rest after firing", controls.cooldown),
        field("Expires after", controls.expires_at),
      ),
      fetched && field("Check it", controls.interval, "As far as the shop's limit has room"),
      h("div", once, fetched && unconfirmed, more),
      boxes.length > 1 &&
        h("fieldset", h("legend", "Send only to (all, if none is ticked)"), boxes),
    ),
  );
  const ticked = () => ({
    once: once.control.checked,
    unconfirmed: unconfirmed.control.checked,
    channels: boxes.filter((box) => box.control.checked).map((box) => box.control.value),
  });
  const firstTicked = ticked();
  const read = () => {
    const changed = Object.entries(controls).filter(
      ([name, control]) => control.value !== first[name],
    );
    return {
      ...Object.fromEntries(changed.map(([name, control]) => [name, readers[name](control.value)])),
      ...changedFields(firstTicked, ticked()),
    };
  };
  return { element, read };
}
