// Line icons on a 24-unit grid.

import { svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const box = (x, y, w, h) =>
  `M${x + 2} ${y}h${w - 4}q2 0 2 2v${h - 4}q0 2-2 2h${4 - w}q-2 0-2-2v${4 - h}q0-2 2-2z`;

const PATHS = {
  house: "M4 10.5 12 4l8 6.5V20H4zM10 20v-5.5h4V20",
  timeline: "M5 3.5v17M19 3.5v17M5 8.5h11l-2.5-2.5M19 15.5H8l2.5 2.5",
  tools: `${box(3, 4.5, 18, 15)}M7.5 9.5l3 2.5-3 2.5M13 15h3.5`,
  faults: "M13 3 5 13.5h6L10.5 21 19 10h-6.5z",
  system: `${box(6, 6, 12, 12)}M10 10h4v4h-4zM9.5 3v3m5-3v3m-5 12v3m5-3v3M3 9.5h3m-3 5h3m12-5h3m-3 5h3`,
  pause: "M9 6v12M15 6v12",
  play: "M8 5.5v13l10.5-6.5z",
  search: `${ring(11, 11, 6)}M15.5 15.5 20 20`,
  close: "M6.5 6.5l11 11m0-11-11 11",
  plus: "M12 6v12M6 12h12",
  chevron: "m7 10 5 5 5-5",
  arrow: "M5 12h14l-5-5m5 5-5 5",
  contrast: `${ring(12, 12, 8)}M12 4v16M12 8.5l3.5-3.5M12 13l6-6M12 17.5l7.7-7.7`,
  restart: "M19.5 12a7.5 7.5 0 1 1-2.6-5.7L19.5 9m0-4.5V9H15",
  warning: "M12 4.5 3.5 19.5h17zM12 10.5v4m0 2.4v.1",
  clock: `${ring(12, 12, 8)}M12 7.5V12l3 2`,
  unequal: "M5 9.5h14M5 14.5h14M15 5 9 19",
  person: `${ring(12, 8.5, 3.5)}M5 20c.6-3.6 3.2-5.5 7-5.5s6.4 1.9 7 5.5`,
  radio: `${ring(12, 10, 1.5)}M12 11.5V20M8.2 6.2a5.4 5.4 0 0 0 0 7.6m7.6-7.6a5.4 5.4 0 0 1 0 7.6M5.4 3.8a9 9 0 0 0 0 12.4M18.6 3.8a9 9 0 0 1 0 12.4`,
  device: `${box(4.5, 4.5, 15, 15)}${ring(12, 12, 2.5)}`,
  light:
    "M9.5 17v-1.2c0-1.8-3.3-2.8-3.3-6.5a5.8 5.8 0 0 1 11.6 0c0 3.7-3.3 4.7-3.3 6.5V17zM10 20.5h4",
  switch: "M9 3.5v4m6-4v4M6.5 7.5h11v4a5.5 5.5 0 0 1-11 0zM12 17v3.5",
  cover: "M3.5 4.5h17M5.5 4.5V15h13V4.5M5.5 8h13m-13 3.5h13M12 15v4.5",
  lock: `${box(5, 10.5, 14, 10)}M8.5 10.5V7.5a3.5 3.5 0 0 1 7 0v3M12 14.5v2`,
  thermostat: `${ring(12, 12, 8.5)}M12 12l3-3.5M7.2 14.5a5.4 5.4 0 0 1 4.3-7.9`,
  fan: `${ring(12, 12, 1.5)}M12 10.5C9 7 10.5 3.5 13.5 3.5s2.5 4.5-1.5 7M13.3 12.8c4.5-.9 6.8 2.2 5.3 4.8s-5.1-.1-5.3-4.8M10.7 12.8c-1.5 4.3-5.3 4.8-6.8 2.2s2.6-4.5 6.8-2.2`,
  button: `${ring(12, 12, 8.5)}${ring(12, 12, 3.5)}`,
  "sensor.contact": "M6.5 20V4h11v16M4 20h16M14 12v.8",
  "sensor.motion": `${ring(12, 12, 1.5)}M8.2 8.2a5.4 5.4 0 0 0 0 7.6m7.6-7.6a5.4 5.4 0 0 1 0 7.6M5.4 5.6a9 9 0 0 0 0 12.8M18.6 5.6a9 9 0 0 1 0 12.8`,
  "sensor.temperature": "M10 13.8V5.5a2 2 0 0 1 4 0v8.3a3.8 3.8 0 1 1-4 0zM12 10v7",
  "sensor.leak": "M12 3.5c3.5 4.2 6 7.2 6 10.7a6 6 0 0 1-12 0c0-3.5 2.5-6.5 6-10.7z",
  "sensor.smoke":
    "M4 5h16v3l-3 3H7L4 8zM8 14.5c-1.5 2 1.5 3 0 5.5m4-5.5c-1.5 2 1.5 3 0 5.5m4-5.5c-1.5 2 1.5 3 0 5.5",
  "sensor.air_quality":
    "M3.5 9.5H13a2.5 2.5 0 1 0-2.4-3.2M3.5 13H18a2.5 2.5 0 1 1-2.4 3.2M3.5 16.5H10",
};

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}

// That of its first capability that has one.
export function deviceIcon(device) {
  const names = device.fields.map((field) => field.capability);
  return icon(names.find((name) => Object.hasOwn(PATHS, name)) ?? "device");
}
