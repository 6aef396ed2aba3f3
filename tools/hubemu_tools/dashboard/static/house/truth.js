// A value as it really is, with the control by which a person changes it.

import { act } from "../acting.js";
import { h, setText } from "../dom.js";
import { option, setSwitch, switchButton } from "../widgets.js";
import { labelOf, sentence, valueText } from "../words.js";
import { fromHex, toHex } from "./colors.js";

// Gives `{element, update(field)}`.
export function truthCell(device, field) {
  const label = `${device.name}: ${labelOf(field)}`;
  const { capability, key } = field;
  // Gives the value that the device took, or undefined if it took none.
  async function set(value) {
    const changed = await act("world/set", {
      device: device.id,
      capability,
      values: { [key]: value },
    });
    return changed?.state[capability][key];
  }
  const { parts, update } = (CONTROLS[field.setting?.type] ?? plain)(label, set, field.setting);
  return { element: h(".truth", { role: "cell" }, parts), update };
}

function plain() {
  const text = h("span");
  return { parts: text, update: (field) => setText(text, valueText(field, field.truth)) };
}

function boolean(label, set) {
  const [toggle, words] = [switchButton(label, set), plain()];
  function update(field) {
    setSwitch(toggle, field.truth);
    words.update(field);
  }
  return { parts: [toggle, words.parts], update };
}

function number(label, set, { type, limits: [min, max] }) {
  const step = type === "integer" ? 1 : "any";
  const input = h("input", {
    type: "number",
    min,
    max,
    step,
    "aria-label": label,
    placeholder: "—",
  });
  const unit = h("span.unit");
  let truth;
  let isEdited = false;
  const showTruth = () => {
    isEdited = false;
    input.value = truth ?? "";
  };
  input.addEventListener("input", () => (isEdited = true));
  input.addEventListener("blur", () => isEdited && showTruth());
  input.addEventListener("keydown", (event) => event.key === "Escape" && showTruth());
  input.addEventListener("change", async () => {
    isEdited = false;
    if (input.value !== "") truth = (await set(input.valueAsNumber)) ?? truth;
    if (!isEdited) showTruth();
  });
  function update(field) {
    truth = field.truth;
    if (!isEdited) showTruth();
    if (field.unit) setText(unit, field.unit);
  }
  return { parts: h("label.amount", input, unit), update };
}

// It always rests on its first line, so that the same gesture can be chosen twice.
function choice(label, set, { choices }) {
  const current = h("option", { value: "", hidden: true });
  const options = choices.map((each) => option(each, sentence(each)));
  const select = h("select", { "aria-label": label }, current, options);
  select.addEventListener("change", () => {
    set(select.value);
    select.value = "";
  });
  select.addEventListener("keydown", (event) => {
    // Or an arrow would act at once, with whichever choice comes first.
    if (!event.key.startsWith("Arrow") || !select.showPicker) return;
    event.preventDefault();
    select.showPicker();
  });
  const update = (field) => setText(current, field.truth ? sentence(field.truth) : "Choose…");
  return { parts: select, update };
}

function color(label, set) {
  const onchange = () => set(fromHex(input.value));
  const [input, words] = [h("input", { type: "color", "aria-label": label, onchange }), plain()];
  function update(field) {
    input.value = toHex(field.truth);
    words.update(field);
  }
  return { parts: [input, words.parts], update };
}

const CONTROLS = { boolean, integer: number, number, choice, color };
