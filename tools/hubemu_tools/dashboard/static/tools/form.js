// A form made from a JSON Schema. Each part has an `element`, and `read` for its value.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { devicePicker, iconButton, labelled, option } from "../widgets.js";
import { MADE_FOR_YOU } from "./effects.js";
import { shortcuts } from "./shortcuts.js";

// `writes` are the keys that an action can write. A part that is left empty reads as undefined.
export function formFor(schema, writes) {
  const required = schema.required ?? [];
  const names = Object.keys(schema.properties ?? {});
  const parts = Object.fromEntries(
    names.map((name) => [
      name,
      partFor(name, schema.properties[name], required.includes(name), writes),
    ]),
  );
  const elementsOf = (some) => some.map((name) => parts[name].element);
  const made = names.includes("effectId")
    ? names.filter((name) => MADE_FOR_YOU.includes(name))
    : [];
  const elements = elementsOf(names.filter((name) => !made.includes(name)));
  if (parts.deviceId && parts.write?.parts) {
    const picks = shortcuts(parts.deviceId.input, parts.write.parts, writes);
    elements.splice(elements.indexOf(parts.write.element), 0, picks);
  }
  const summary = h(
    "summary",
    icon("chevron"),
    "Epoch and effect ID",
    h("small", "made for you if empty"),
  );
  const identity =
    made.length > 0 && h("details.identity-fields", summary, h(".form", elementsOf(made)));

  function read() {
    const pairs = names.map((name) => [name, parts[name].read()]);
    return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
  }

  return { element: h(".form", elements, identity), parts, read };
}

function partFor(name, schema, isRequired, writes) {
  if (schema.type === "object" && schema.properties) {
    const form = formFor(schema, writes);
    const read = () => (isRequired || Object.keys(form.read()).length ? form.read() : undefined);
    return { element: h("fieldset", h("legend", name), form.element), parts: form.parts, read };
  }
  if (schema.type === "array" && schema.items) return listFor(name, schema, writes);
  const [input, parse] = inputFor(name, schema);
  const isMade = MADE_FOR_YOU.includes(name);
  input.required = isRequired && !isMade;
  const element = labelled(name, input, schema.description, !isRequired && "optional");
  return { element, input, read: () => (input.value === "" ? undefined : parse(input.value)) };
}

function inputFor(name, { type, enum: choices, minimum: min, maximum: max }) {
  if (name === "deviceId") return [devicePicker("Choose…", (device) => device.listed), String];
  if (choices || type === "boolean") {
    const values = choices ?? [true, false];
    const select = h(
      "select",
      option("", "Choose…"),
      values.map((value) => option(String(value))),
    );
    return [select, (text) => values.find((value) => String(value) === text)];
  }
  if (type === "integer" || type === "number") {
    return [h("input", { type: "number", min, max, step: type === "integer" ? 1 : "any" }), Number];
  }
  const input = h("input", { spellcheck: "false", autocomplete: "off" });
  return [input, type === "string" ? String : jsonOrText];
}

function jsonOrText(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function listFor(name, { items: schema, minItems = 0, maxItems = Infinity }, writes) {
  const items = [];
  const list = h(".items");
  const more = h("button.button", { type: "button", onclick: add }, icon("plus"), `Add to ${name}`);

  function add() {
    const item = partFor(name, schema, true, writes);
    item.remover = iconButton("close", `Remove from ${name}`, () => {
      items.splice(items.indexOf(item), 1);
      draw();
      more.focus();
    });
    items.push(item);
    draw();
  }

  function draw() {
    fill(
      list,
      items.map((item) => h(".item", item.element, items.length > minItems && item.remover)),
    );
    items.forEach(
      (item, index) =>
        (item.element.querySelector("legend, label").textContent = `${name}[${index}]`),
    );
    more.disabled = items.length >= maxItems;
  }

  while (items.length < minItems) add();
  const read = () => (items.length ? items.map((item) => item.read()) : undefined);
  return { element: h(".list", list, more), read };
}
