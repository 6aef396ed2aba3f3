// One fault of the hub's table: its switch, and a form made from its options.

import { act, toast } from "../acting.js";
import { h, setAttribute, setText, show } from "../dom.js";
import { live } from "../live.js";
import { devicePicker, iconButton, labelled, option, setSwitch, switchButton } from "../widgets.js";

export const canTakeFaults = (device) => device.kind !== null && device.whole === null;

// `chosenDevice` gives the ID of the device. Without it, a fault that may have one asks for it.
export function faultRow(kind, chosenDevice) {
  const picker = kind.device === "optional" && !chosenDevice && devicePicker("All", canTakeFaults);
  const deviceId = chosenDevice ?? (() => (picker && picker.value) || undefined);
  const options = kind.options.map((each) => [each, inputFor(each)]);
  const seconds = h("input", { type: "number", min: 0, step: "any", placeholder: "No limit" });
  const count = h("input", { type: "number", min: 1, placeholder: "No limit" });
  const form = h(
    "form.fault-options",
    { hidden: true },
    picker && labelled("device", picker),
    options.map(([each, input]) => labelled(each.name, input, each.meaning)),
    labelled("seconds", seconds, "End after this much hub time"),
    kind.counts && labelled("count", count, `End after this many ${kind.counts}`),
  );
  form.addEventListener("submit", (event) => event.preventDefault());
  const toggle = switchButton(kind.name, (isOn) => (isOn ? start() : end()));
  const more = iconButton("chevron", `Options of ${kind.name}`, () => open(form.hidden));
  const elsewhere = h("span.tag.bad");
  const words = h(".fault-words", h("strong", kind.name), elsewhere, h("p", kind.summary));
  const element = h("li.fault", h(".fault-line", toggle, words, more), form);
  open(false);

  function open(isOpen) {
    show(form, isOpen);
    setAttribute(more, "aria-expanded", isOpen);
  }

  function active() {
    const device = chosenDevice && live.devices.get(chosenDevice())?.name;
    const isOurs = (fault) =>
      fault.name === kind.name && (!chosenDevice || fault.device === device);
    return live.faults.filter(isOurs);
  }

  async function start() {
    if (!form.checkValidity()) {
      open(true);
      return form.reportValidity();
    }
    if (kind.device === "required" && !deviceId()) {
      return toast(`Choose the device for ${kind.name} first.`, "warning");
    }
    const fault = await act("fault/start", {
      name: kind.name,
      device: deviceId(),
      seconds: valueOf(seconds),
      count: valueOf(count),
      options: Object.fromEntries(options.map(([each, input]) => [each.name, valueOf(input)])),
    });
    if (fault && !fault.active) toast(`${kind.name} happened once, and is over.`, "faults");
  }

  function end() {
    for (const { id } of active()) act("fault/end", { id });
  }

  function update() {
    const own = active();
    const others = live.faults.filter((fault) => fault.name === kind.name && !own.includes(fault));
    setSwitch(toggle, own.length);
    setText(elsewhere, `on for ${others.length === 1 ? (others[0].device ?? "all") : "others"}`);
    show(elsewhere, others.length);
  }

  return { element, update };
}

function inputFor({ type, choices, limits, default: usual }) {
  if (choices.length) {
    const select = h(
      "select",
      choices.map((choice) => option(choice)),
    );
    select.value = usual;
    return select;
  }
  if (type === "string") return h("input", { placeholder: usual });
  const [min, max] = limits;
  const step = type === "integer" ? 1 : "any";
  return h("input", { type: "number", min, max, step, placeholder: usual });
}

function valueOf(input) {
  if (input.value === "") return undefined;
  return input.type === "number" ? input.valueAsNumber : input.value;
}
