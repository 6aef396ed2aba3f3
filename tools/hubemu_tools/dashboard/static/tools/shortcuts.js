// Buttons that fill in an action's `write` with something that the chosen device can be told.

import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { writeText } from "../timeline/steps.js";
import { labelOf } from "../words.js";

export function shortcuts(picker, parts, writes) {
  const element = h(".shortcuts", { role: "group", "aria-label": "What this device can be told" });
  picker.addEventListener("change", () => {
    const fields = live.devices.get(picker.value)?.fields ?? [];
    const buttons = writes.flatMap((write) => {
      const own = fields.filter((field) => field.capability === write.capability);
      const field = own.find((each) => each.key === write.key);
      if (write.command === "press") return own.length ? button(writeText(write), write) : [];
      if (!field) return [];
      const values = write.schema.enum ?? (write.schema.type === "boolean" ? [true, false] : null);
      if (!values) return button(`${labelOf(write)}…`, write, field.belief ?? undefined, true);
      return values.map((value) => button(writeText({ ...write, value }), write, value));
    });
    fill(element, buttons, picker.value && !buttons.length && h("p.hint", "It takes no actions."));
  });

  function button(text, { command, capability, key }, value, isToEdit) {
    function onclick() {
      const typed = { command, capability, key, value: JSON.stringify(value) ?? "" };
      for (const [name, each] of Object.entries(typed)) parts[name].input.value = each;
      if (isToEdit) parts.value.input.select();
    }
    return h("button.chip", { type: "button", onclick }, text);
  }

  return element;
}
