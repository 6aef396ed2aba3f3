// Says where in the sequence diagram each entry of the trace belongs, and what it is called there.

import { live } from "../live.js";
import { labelOf, valueText } from "../words.js";

export const [CLIENT, HUB, RADIO, DEVICE] = [0, 1, 2, 3];

const TROUBLE = /^(refused|rejected|unproven|dropped)/;
const LOSS = /^(\S+) lost a (reply|request|frame|packet)\b(.*)/;
const GIST = /^(command|status|attribute |\w+\.\w+)/;

export function writeText(write) {
  if (typeof write?.capability !== "string" || typeof write.key !== "string") return null;
  if (write.value === undefined) return labelOf(write);
  return `${labelOf(write)} → ${valueText(write, write.value)}`;
}

// A step has `from`, `to` unless it is a note, a `title`, and perhaps a `gist`.
// The entry may have the one that follows it as `next`.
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
  effect: (details, { text, next }) => {
    const reachesClient = "admitted" in details && next?.text.match(LOSS)?.[2] !== "reply";
    return { from: HUB, to: reachesClient ? CLIENT : undefined, title: text };
  },
  cpc: ({ frame, decoded: { status } = {} }, { text }, between) => {
    const hasFailed = frame?.startsWith("EZSP ") && Number(status) > 0;
    return {
      ...between(HUB, RADIO),
      title: frame?.replace(/^EZSP /, "") ?? text.replace(/^(from|to)-hub /, ""),
      gist: hasFailed && `status: ${status}`,
      isBad: !frame || hasFailed,
    };
  },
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
      ? {
          from: HUB,
          title: `believes ${fieldText(details)}`,
          gist: details.freshness,
          isInDoubt: details.freshness !== "known",
        }
      : { from: HUB, title: text, isLog: true },
  fault: (_, entry) => ({ ...placeOfFault(entry), isBad: true }),
};

// An entry names the action's device wherever the fault is, so its layer has to say where.
function placeOfFault({ text, device }) {
  const [, name, lost, rest] = text.match(LOSS) ?? [];
  if (!lost) {
    const layer = live.faultKinds.find((kind) => kind.name === text.split(" ")[0])?.layer;
    return { from: { radio: RADIO, device: DEVICE }[layer] ?? HUB, title: text };
  }
  const isOnWifi = [...live.devices.values()].some((d) => d.name === device && d.via === "wifi");
  const [near, far] = {
    reply: [HUB, CLIENT],
    request: [CLIENT, HUB],
    frame: [HUB, RADIO],
    packet: [isOnWifi ? HUB : RADIO, DEVICE],
  }[lost];
  const [from, to] = rest.includes("to-hub") ? [far, near] : [near, far];
  return { from, to, title: `${lost} lost`, gist: name !== `${lost}-lost` && name, isLost: true };
}
