// Entries of the trace as a sequence diagram. A step opens to show its frame, field by field.

import { h, keyedList, setText } from "../dom.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { clockText, delayText } from "../words.js";
import { stepOf } from "./steps.js";

const LAYERS = { mcp: "MCP", cpc: "CPC", ble: "BLE", zigbee: "Zigbee", matter: "Matter" };
const PARTIES = ["client", "hub", "radio", "device"];

export function sequenceDiagram() {
  const deviceName = h("bdi");
  const lanes = h(
    ".lanes",
    lane("person", "Client", "MCP"),
    lane("system", "Hub", "ESP32"),
    lane("radio", "Radio", "MG24"),
    lane("device", deviceName, "in the house"),
  );
  const list = h("ol.steps");
  let origin;
  const keyOf = (entry) => `${live.session} ${origin} ${entry.number}`;
  const drawSteps = keyedList(list, keyOf, (entry) => ({ element: stepRow(entry, origin) }));

  // With a device, times count from the first entry. Without, each step names its own.
  function update(entries, device) {
    origin = device ? entries[0]?.time : undefined;
    setText(deviceName, device ?? "Devices");
    const numbered = new Map(entries.map((entry) => [entry.number, entry]));
    drawSteps(entries.map((entry) => ({ ...entry, next: numbered.get(entry.number + 1) })));
  }

  const isBeingRead = () => list.querySelector("details[open], :focus-visible") !== null;
  return { element: h(".diagram", lanes, list), update, isBeingRead };
}

function lane(iconName, title, role) {
  return h(".lane", icon(iconName), h("strong", title), h("small", role));
}

function stepRow(entry, origin) {
  const { from, to, title, gist, isBad, isInDoubt, isLost, isLog } = stepOf(entry);
  const isAlone = origin !== undefined;
  const layer = LAYERS[entry.layer];
  const more = [!isAlone && entry.device, gist].filter(Boolean).join(" · ");
  const route =
    to === undefined ? `In the ${PARTIES[from]}: ` : `${PARTIES[from]} to ${PARTIES[to]}: `;
  const words = h(
    "span.words",
    { title: entry.text },
    h("span.unseen", route),
    layer && h("span.layer", layer),
    h("span.title", title),
    more && h("span.gist", more),
  );
  const shape = h(
    to === undefined ? "span.note" : to > from ? "span.arrow.right" : "span.arrow.left",
    words,
  );
  if (isLost) shape.classList.add("lost");
  shape.style.setProperty("--lane", Math.min(from, to ?? from));
  shape.style.setProperty("--span", Math.abs((to ?? from) - from));
  shape.dataset.lane = from;
  const millis = String(Math.floor((Math.max(0, entry.time) % 1) * 1000)).padStart(3, "0");
  const when = isAlone ? delayText(entry.time - origin) : `${clockText(entry.time)}.${millis}`;
  const step = h("details", h("summary", h("span.when", when), h("span.track", shape)));
  step.addEventListener("toggle", () => step.append(frameOf(entry)), { once: true });
  const tone = isBad ? "bad" : isInDoubt ? "warn" : isLog ? "log" : "";
  return h("li.step", { "data-layer": entry.layer, "data-tone": tone }, step);
}

function frameOf({ text, details: { decoded, ...details } }) {
  const pairs = Object.entries(decoded ?? details.arguments ?? details).map(([name, value]) =>
    h("div", h("dt", name), h("dd", typeof value === "string" ? value : JSON.stringify(value))),
  );
  return h(".frame", h("p", text), pairs.length > 0 && h("dl", pairs));
}
