// The buttons that act on an alert.

import { patch, post } from "../lib/api.js";
import { canRearm, ended, nameOf } from "./alert-words.js";
import { removal } from "./forms.js";
import { iconButton } from "./ui.js";

export function alertButtons(alert, refresh) {
  const [path, name] = [`/alerts/${alert.alert_id}`, nameOf(alert)];
  // Loaded on demand, so that the first page stays light.
  const edit = async () => (await import("./rule-form.js")).editAlert(alert, refresh);
  const toggle = () => patch(path, { paused: !alert.paused }).then(refresh);
  const warning = `${name} keeps its history.`;
  const erase = removal("Delete this alert?", warning, "Delete", path, refresh);
  return [
    canRearm(alert) &&
      iconButton("rearm", `Re-arm ${name}`, () =>
        post(`${path}/rearm`, { arming: alert.arming }).then(refresh),
      ),
    !ended(alert) &&
      iconButton(
        alert.paused ? "play" : "pause",
        `${alert.paused ? "Resume" : "Pause"} ${name}`,
        toggle,
      ),
    alert.state !== "failed" && iconButton("edit", `Edit ${name}`, edit),
    iconButton("trash", `Delete ${name}`, erase),
  ];
}
