// The time zone, the digest's hour and quiet hours.

import { Problem, get, patch } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { changedFields, field, form, input, select, submit } from "../../parts/forms.js";
import { button, section, toast } from "../../parts/ui.js";

function read({ time_zone, digest_hour, start, end }) {
  if (!start !== !end) throw new Problem("Give both ends of the quiet hours, or neither");
  return {
    time_zone,
    digest_hour: Number(digest_hour),
    quiet_hours: start ? { start, end } : null,
  };
}

export async function hours(refresh) {
  const chosen = await get("/preferences");
  async function save(fields) {
    const { quiet_hours: quiet } = chosen;
    const first = read({ ...chosen, start: quiet?.start, end: quiet?.end });
    await patch("/preferences", changedFields(first, read(fields)));
    await refresh();
    toast("Saved.");
  }
  const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = [
    ...new Set([chosen.time_zone, here, "UTC", ...Intl.supportedValuesOf("timeZone")]),
  ].sort();
  const zone = select(
    "time_zone",
    zones.map((name) => [name, name.replaceAll("_", " ")]),
    chosen.time_zone,
  );
  const clock = Array.from({ length: 24 }, (_, hour) => [
    hour,
    new Date(2000, 0, 1, hour).toLocaleTimeString(undefined, { timeStyle: "short" }),
  ]);
  const time = (name) => input(name, { type: "time", value: chosen.quiet_hours?.[name] });
  return section(
    "Timing",
    "Messages wait out your quiet hours, and then say whether the price still holds.",
    form(
      save,
      h(
        "div.columns",
        field("Time zone", zone),
        field("Daily digest at", select("digest_hour", clock, chosen.digest_hour)),
      ),
      h("div.columns", field("Quiet from", time("start")), field("Quiet until", time("end"))),
      h(
        "div.row",
        submit("Save", ""),
        here !== chosen.time_zone && button(`Use ${here}`, () => (zone.value = here), "quiet"),
      ),
    ),
  );
}
