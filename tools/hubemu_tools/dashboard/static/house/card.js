// One device in its room.

import { drawer, h, setAttribute } from "../dom.js";
import { deviceIcon } from "../icons.js";
import { live } from "../live.js";
import { linkOf, sentence } from "../words.js";
import { fieldTable } from "./fields.js";

const ALARMS = ["alarm", "wet"];
const ACTIVITIES = ["power", "detected", "moving", "open"];

export function faultsOn(device) {
  const name = live.devices.get(device.whole)?.name ?? device.name;
  return live.faults.filter((fault) => fault.device === name);
}

export function describe(device) {
  const whole = live.devices.get(device.whole);
  const sort = device.kind === null ? "Real device" : sentence(device.kind);
  return [sort, whole ? `on ${whole.name}` : linkOf(device)].join(" · ");
}

export function deviceCard(onOpen, onTouch) {
  let device, drawn;
  const [badge, name] = [h("span.badge"), h("bdi")];
  const [about, tags, table] = [h("small"), h("span.tags"), fieldTable()];
  const opener = h("button.name", { type: "button", onclick: () => onOpen(device.id) }, name);
  const heading = h("header", badge, h(".naming", h("h3", opener), about), tags);
  const onfocusin = () => onTouch(device.id);
  const element = h("article.device", { onfocusin }, heading, table.element);
  const drawTags = drawer(tags, (names) => names.map((each) => h("span.tag.bad", each)));

  function update(latest) {
    device = latest;
    const isMissing = !device.listed && !live.unread;
    drawTags([
      ...faultsOn(device).map((fault) => fault.name),
      ...(isMissing ? ["not on hub"] : []),
    ]);
    if (drawn === device) return;
    drawn = device;
    name.textContent = opener.title = device.name;
    about.textContent = describe(device);
    badge.replaceChildren(deviceIcon(device));
    setAttribute(badge, "data-mood", moodOf(device));
    setAttribute(element, "aria-label", device.name);
    table.update(device);
  }

  return { element, update };
}

function moodOf(device) {
  const isOn = (keys) =>
    device.fields.some((each) => keys.includes(each.key) && (each.truth ?? each.belief) === true);
  return isOn(ALARMS) ? "alarm" : isOn(ACTIVITIES) ? "active" : "idle";
}
