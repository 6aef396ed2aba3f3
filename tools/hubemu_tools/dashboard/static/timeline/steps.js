// Says where in the sequence diagram each entry of the trace belongs, and what it is called there.

import { labelOf, valueText } from "../words.js";

export const [CLIENT, HUB, RADIO, DEVICE] = [0, 1, 2, 3];

const TROUBLE = /^(refused|rejected|unproven|dropped)/;
const GIST = /^(command|status|attribute |\w+\.\w+)/;

export function writeText(write) {
  if (typeof write?.capability !== "string" || typeof write.key !== "string") return null;
  if (write.value === undefined) return labelOf(write);
  return `${labelOf(write)} → ${valueText(write, write.value)}`;
}

// A step has `from`, `to` unless it is a note, a `title`, and perhaps a `gist`.
export function stepOf(entry) {
  const isOutward = entry.details.direction === "from-hub";
  const between = (near, far) => (isOutward ? { from: near, to: far } : { from: far, to: near });
  const place = PLACES[entry.layer] ?? (() => ({ from: HUB, title: entry.text }));
  return { isBad: TROUBLE.test(entry.text), ...place(entry.details, entry, between) };
}

function gistOf(decoded = {}) {
  const pairs = Object.entries(decoded).filter(([name]) => GIST.test(name));
  return pairs
    .map(([name, value]) => (name === "command" ? value : `${name}: ${value}`))
    .join(", ");
}

const fieldText = ({ capability, key, value }) =>
  `${capability}.${key}${value == null ? "" : ` = ${JSON.stringify(value)}`}`;

const PLACES = {
  mcp: (details, { text }) => ({
    from: CLIENT,
    to: HUB,
    title: String(details.tool ?? details.method ?? text),
    gist: details.error ?? (details.arguments?.write && fieldText(details.arguments.write)),
    isBad: details.error !== undefined,
  }),
  effect: (details, { text }) =>
    "admitted" in details ? { from: HUB, to: CLIENT, title: text } : { from: HUB, title: text },
  cpc: ({ frame }, { text }, between) => ({
    ...between(HUB, RADIO),
    title: frame?.replace(/^EZSP /, "") ?? text,
    isBad: !frame,
  }),
  zigbee: ({ message, decoded = {} }, _, between) => ({
    ...between(RADIO, DEVICE),
    title: `${decoded.cluster?.replace(/ \(.*/, "") ?? "ZCL"}: ${decoded.command ?? message}`,
    gist: decoded.command ? decoded.payload : gistOf(decoded),
  }),
  matter: ({ message, duplicate, decoded }, _, between) => ({
    ...between(HUB, DEVICE),
    title: message + (duplicate ? ", again" : ""),
    gist: gistOf(decoded),
  }),
  ble: ({ message }, _, between) => ({ ...between(RADIO, DEVICE), title: message }),
  device: (_, { text }) => ({ from: DEVICE, title: text }),
  hub: (details, { text }) =>
    "freshness" in details
      ? { from: HUB, title: `believes ${fieldText(details)}`, gist: details.freshness }
      : { from: HUB, title: text, isLog: true },
  fault: (_, { text, device }) => ({ from: device ? DEVICE : HUB, title: text, isBad: true }),
};
