// Forms, their fields, and the dialogs that hold them.

import { remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { attempt, button, iconButton, notice } from "./ui.js";

let made = 0;

export function field(label, control, hint) {
  control.id = `field-${++made}`;
  const help = hint && h("div.soft.small", { id: `hint-${made}` }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field.stack", h("label", { for: control.id }, label), control, help);
}

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", ...attributes });

/** `choices` maps a value to its label, as an object or a list of pairs. */
export function select(name, choices, value, attributes = {}) {
  const options = pairs(choices).map(([each, label]) => h("option", { value: each }, label));
  return h("select", { name, ...attributes, ...(value != null && { value }) }, options);
}

export const checkbox = (name, label, checked = false, attributes = {}) =>
  h(
    "label.check",
    h("input", { type: "checkbox", name, checked, ...attributes }),
    h("span", label),
  );

/** Radio buttons that look like one switch. The kind "chips" sets them apart. */
export function segmented(name, label, choices, value, onchange = () => {}, kind = "segmented") {
  const options = pairs(choices).map(([each, text]) => {
    const radio = { type: "radio", name, value: each, checked: each === value };
    return h("label", h("input", { ...radio, onchange: () => onchange(each) }), h("span", text));
  });
  return h(`div.${kind}`, { role: "radiogroup", "aria-label": label }, options);
}

export const submit = (label, kind = "primary") => h(`button.button.${kind}`, label);

/** `save` gets the fields by name. If it throws, the reason is shown and nothing typed is lost. */
export function form(save, ...content) {
  const problem = h("div.problem", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    fill(problem);
    const run = () => save(Object.fromEntries(new FormData(element)), element);
    attempt(event.submitter ?? element, run, (text) => {
      fill(problem, notice("bad", null, text)).scrollIntoView({ block: "nearest" });
    });
  };
  const element = h("form.stack", { onsubmit }, content, problem);
  return element;
}

/** The fields of `now` that differ from `first`. Sending only these keeps what others changed. */
export const changedFields = (first, now) =>
  Object.fromEntries(
    Object.entries(now).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(first[name]),
    ),
  );

export function dialog(title, ...content) {
  const close = iconButton("close", "Close", () => shown.close());
  const shown = h(
    "dialog",
    { "aria-label": title, onclose: () => shown.remove() },
    h("div.stack", h("h2", title), content),
    close,
  );
  document.body.append(shown);
  shown.showModal();
  return shown;
}

/** A form in a dialog, which closes once `save` has succeeded. */
export function formDialog(title, content, label, save, kind = "primary") {
  const saveAndClose = async (...given) => {
    await save(...given);
    shown.close();
  };
  const cancel = button("Cancel", () => shown.close(), "quiet");
  const shown = dialog(
    title,
    form(saveAndClose, content, h("div.row.end", cancel, submit(label, kind))),
  );
  return shown;
}

/** A dialog that saves only what was changed in it. `read` turns its fields into terms. */
export function editDialog(title, content, read, save) {
  const shown = formDialog(title, content, "Save", (now) => save(changedFields(first, read(now))));
  const first = read(Object.fromEntries(new FormData(shown.querySelector("form"))));
}

/** A button's action that asks first, then deletes what is at `path`, and then calls `after`. */
export const removal = (question, text, label, path, after) => () =>
  confirmThen(question, text, label, () => remove(path).then(after));

export const confirmThen = (question, text, label, action) =>
  formDialog(question, h("p.soft", text), label, action, "danger");

/** Something to copy, such as a key that is shown only once. */
export function showSecret(title, label, text, advice) {
  const box = h("input.code", { readonly: true, value: text, "aria-label": label });
  const copy = button("Copy", async () => {
    box.select();
    // The clipboard API is missing over plain HTTP.
    await (navigator.clipboard?.writeText(text) ?? document.execCommand("copy"));
    fill(copy, icon("check"), "Copied");
  });
  dialog(title, h("div.stack", h("p", advice), h("div.joined", box, copy)));
}

const pairs = (choices) => (Array.isArray(choices) ? choices : Object.entries(choices));
