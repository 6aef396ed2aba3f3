// Values and times, for people. What these tables lack is worded from its name.

const LABELS = {
  "light.colorTemp": "Warmth",
  "lock.locked": "Bolt",
  "battery.level": "Battery",
  "energy.power": "Load",
  "energy.total": "Energy",
  "sensor.air_quality.co2": "CO₂",
  "sensor.air_quality.pm25": "PM2.5",
  "sensor.co.alarm": "CO",
  "button.gesture": "Last press",
};
const STATES = {
  power: ["Off", "On"],
  locked: ["Unlocked", "Locked"],
  open: ["Closed", "Open"],
  wet: ["Dry", "Wet"],
  detected: ["Clear", "Detected"],
  alarm: ["Clear", "Alarm"],
};
const LINKS = { zigbee: "Zigbee", thread: "Thread", wifi: "Wi-Fi", ble: "Bluetooth" };

const lookUp = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);
const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 3, useGrouping: false });

export function sentence(name) {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[-_.]/g, " ");
  const text = words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
  return text.replace(/^On off\b/, "On/off");
}

export function labelOf({ capability, key }) {
  const usual = capability.startsWith("sensor.") ? capability.slice("sensor.".length) : key;
  return lookUp(LABELS, `${capability}.${key}`) ?? sentence(usual);
}

export function linkOf(device) {
  return lookUp(LINKS, device.via) ?? sentence(device.via);
}

export function valueText({ key, unit }, value) {
  if (value == null) return "—";
  if (typeof value === "boolean") return (lookUp(STATES, key) ?? ["No", "Yes"])[Number(value)];
  if (typeof value === "number") return decimal.format(value) + (unit ? ` ${unit}` : "");
  if (isColor(value)) return `${Math.round(value.h)}°, ${Math.round(value.s)} %`;
  return typeof value === "string" ? sentence(value) : JSON.stringify(value);
}

export function isColor(value) {
  return typeof value?.h === "number" && typeof value.s === "number";
}

export function clockText(seconds) {
  const whole = Math.floor(Math.max(0, seconds));
  const parts = [Math.floor(whole / 3600) % 24, Math.floor(whole / 60) % 60, whole % 60];
  const days = whole >= 86400 ? `${Math.floor(whole / 86400)} d ` : "";
  return days + parts.map((part) => String(part).padStart(2, "0")).join(":");
}

export function spanText(seconds) {
  const units = [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, size] = units.find(([, each]) => seconds >= each) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function delayText(seconds) {
  return seconds < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(2)} s`;
}

export function bytesText(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return `${(bytes / 1024).toLocaleString("en", { maximumFractionDigits: 1 })} KiB`;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
