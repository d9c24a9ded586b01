// The reader's own rules for a whole catalog.

import { get, post, withQuery } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, number, parseDecimal, sentence } from "../../lib/format.js";
import { field, formDialog, input, removal, select } from "../../parts/forms.js";
import { button, entry, notice, section } from "../../parts/ui.js";

const RULES = {
  undercut: "A rival undercuts my price",
  under_map: "A shop is under the minimum advertised price",
  "move any": "A price moves",
  "move down": "A price is cut",
  "move up": "A price rises",
};

function ask(path, refresh) {
  const size = field("By at least, in percent", input("percent", { inputmode: "decimal" }));
  const onchange = ({ target }) => (size.hidden = target.value === "under_map");
  const scope = (label, name) => field(label, input(name, { maxlength: 200, placeholder: "Any" }));
  const fields = [
    field("Tell me when", select("choice", RULES, null, { onchange })),
    size,
    h("div.columns", scope("Brand", "brand"), scope("Category", "category")),
  ];
  formDialog("New rule", fields, "Set the rule", async ({ choice, percent: typed, ...scope }) => {
    const [rule, direction] = choice.split(" ");
    const percent = !size.hidden && typed.trim() ? parseDecimal(typed, "The percentage") : 0;
    await post(`${path}/rules`, { rule, direction, percent: Number(percent), ...scope });
    await refresh();
  });
}

function line(rule, path, refresh) {
  const { rule_id: id, last_run: run, matches, standing, problem } = rule;
  const href = withQuery(`/app${path}/changes`, { rule: id, run });
  const news = count(matches, "new match", "new matches");
  const outcome = run
    ? [
        `Run ${run}: `,
        matches ? h("a", { href }, news) : "no new match",
        standing > 0 && `, and ${number(standing)} told before`,
      ]
    : "The next run will judge it.";
  const remove = removal("Delete this rule?", rule.wording, "Delete", `/rules/${id}`, refresh);
  return entry(
    rule.wording,
    h("div.stack", h("div", outcome), problem && notice("warn", null, sentence(problem))),
    button("Delete", remove, "small"),
  );
}

export async function rules({ path }, refresh) {
  const found = (await get(`${path}/rules`)).rules.map((rule) => line(rule, path, refresh));
  return section(
    "My rules",
    "A rule covers every item, also those added later. After a run, one message tells you of new matches.",
    found.length ? h("ul", found) : h("p", "You have no rules for this catalog."),
    h("div.row", button("New rule", () => ask(path, refresh), "primary")),
  );
}
