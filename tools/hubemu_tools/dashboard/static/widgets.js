// Small parts that several views use.

import { fill, h, newId, setAttribute } from "./dom.js";
import { icon } from "./icons.js";
import { live } from "./live.js";

// It shows what `setSwitch` says, and so never a state that the hub does not have.
export function switchButton(label, onToggle) {
  const toggle = () => onToggle(button.getAttribute("aria-checked") !== "true");
  const attributes = { role: "switch", "aria-checked": "false", "aria-label": label };
  const button = h("button.switch", { type: "button", onclick: toggle, ...attributes });
  return button;
}

export function setSwitch(button, isOn) {
  setAttribute(button, "aria-checked", Boolean(isOn));
}

export function iconButton(name, label, onclick) {
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return h("button.icon-button", attributes, icon(name));
}

export function emptyState(iconName, title, ...text) {
  return h(".empty", icon(iconName), h("strong", title), h("p", text));
}

export function notice(tone, ...text) {
  return h(`.notice.${tone}`, icon("warning"), h("span", text));
}

export function labelled(label, control, hint, mark) {
  const [id, hintId] = [newId(), newId()];
  control.id = id;
  if (hint) control.setAttribute("aria-describedby", hintId);
  const heading = h(".field-head", h("label", { for: id }, label), mark && h("small", mark));
  return h(".field", heading, control, hint && h("p.hint", { id: hintId }, hint));
}

export function option(value, text = value) {
  return h("option", { value }, text);
}

// A list of the devices that pass `isWanted`, made anew whenever it is about to be used.
export function devicePicker(blank, isWanted) {
  const select = h("select", { onfocus: refresh, onpointerdown: refresh });
  let listed;
  function refresh() {
    const devices = [...live.devices.values()].filter(isWanted);
    const names = JSON.stringify(devices.map((device) => [device.id, device.name]));
    if (names === listed) return;
    const chosen = select.value;
    fill(
      select,
      option("", blank),
      devices.map((device) => option(device.id, device.name)),
    );
    select.value = devices.some((device) => device.id === chosen) ? chosen : "";
    listed = names;
  }
  refresh();
  return select;
}
