// Prints emulator/hubemu/catalogue/zigbee.jsonl, given the folder of npm's zigbee-herdsman-converters:
//
//     node export_zigbee_models.mjs node_modules/zigbee-herdsman-converters > zigbee.jsonl
//
// The first line names the source. Each other line is a model, with the fields of `ZigbeeFacts` in
// records.py and its white labels. It keeps names and numbers, and no prose or code.

import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

if (process.argv.length !== 3) throw new Error("give the folder of zigbee-herdsman-converters");
const folder = resolve(process.argv[2]);
const load = (path) => createRequire(import.meta.url)(join(folder, path));
const { prepareDefinition } = load("dist/index.js");

const SETTABLE = 2;
const MAX_NAME_WORDS = 10;
const MODES = ["auto", "cool", "heat", "off"];
// The source's name of a reading, then its units (none for a flag), our capability and our key.
const READINGS = {
  temperature: [["°C"], "sensor.temperature", "value"],
  humidity: [["%"], "sensor.humidity", "value"],
  illuminance: [["lx"], "sensor.illuminance", "lux"],
  co2: [["ppm"], "sensor.air_quality", "co2"],
  pm25: [["µg/m³", "μg/m³", "µg/m3", "μg/m3"], "sensor.air_quality", "pm25"],
  power: [["W", "kW"], "energy", "power"],
  voltage: [["V"], "energy", "voltage"],
  current: [["A", "mA"], "energy", "current"],
  energy: [["kWh", "Wh"], "energy", "total"],
  battery: [["%"], "battery", "level"],
  occupancy: [null, "sensor.motion", "detected"],
  presence: [null, "sensor.motion", "detected"],
  contact: [null, "sensor.contact", "open"],
  water_leak: [null, "sensor.leak", "wet"],
  smoke: [null, "sensor.smoke", "alarm"],
  carbon_monoxide: [null, "sensor.co", "alarm"],
};
// In order of precedence, since "double_click" and "long_press" name two.
const GESTURES = {
  double: ["double"],
  triple: ["triple", "tripple"],
  long: ["long"],
  hold: ["hold", "held"],
  single: ["single", "click", "press", "pressed", "short"],
};
const GESTURE_WORDS = Object.values(GESTURES).flat();
const NOT_A_GESTURE = /release|quad|quint|many|\d_click/;
const REMOTE_COMMAND = /^(on|off|toggle)(_|$)/;

const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
const unique = (items) => [...new Map(items.map((each) => [JSON.stringify(each), each])).values()];
const limits = (low, high) => (low < high && Number.isFinite(high) ? { limits: [low, high] } : {});
const kelvin = (mireds) => Math.round(1e6 / mireds);
const setpoint = (feature) => ({ setpoint: limits(feature.value_min, feature.value_max) });

// For each of the source's device types: our capability, and the keys that each feature gives.
const ACTUATORS = {
  light: ["light", {
    state: () => ({ power: {} }),
    brightness: () => ({ brightness: {} }),
    color_temp: (f) => ({ colorTemp: limits(kelvin(f.value_max), kelvin(f.value_min)) }),
    color_xy: () => ({ color: {} }),
    color_hs: () => ({ color: {} }),
  }],
  switch: ["switch", { state: () => ({ power: {} }) }],
  cover: ["cover", {
    state: () => ({ open: {}, close: {}, stop: {} }),
    position: () => ({ position: {} }),
  }],
  lock: ["lock", { state: () => ({ locked: {} }), lock_state: () => ({ locked: {} }) }],
  fan: ["fan", {
    state: () => ({ power: {} }),
    mode: () => ({ speed: {} }),
    speed: () => ({ speed: {} }),
  }],
  climate: ["thermostat", {
    occupied_heating_setpoint: setpoint,
    current_heating_setpoint: setpoint,
    local_temperature: () => ({ temperature: {} }),
    system_mode: (feature) => {
      const choices = MODES.filter((mode) => feature.values.includes(mode));
      return choices.length ? { mode: { choices } } : undefined;
    },
  }],
};

/** The product's name, without the remarks that some descriptions go on to make. */
function productName(description) {
  const words = (text) => text.split(" ").length;
  let name = description.replace(/\s+/g, " ").replace(/\[([^\]]*)\]\([^)]*\)/g, "$1");
  name = name.replace(/ ?\(([^)]*)\)/g, (aside, inside) => (words(inside) > 3 ? "" : aside));
  name = name.split(/[:;!] |, can | that |(?<=[a-z]{4})\. /)[0].trim().replace(/\.$/, "");
  while (words(name) > MAX_NAME_WORDS) {
    const clause = name.match(/^(.+)(,| -| with| for| and| which) /);
    name = clause ? clause[1] : name.split(" ").slice(0, MAX_NAME_WORDS).join(" ");
  }
  return name.replace(/ ?\([^)]*$/, "").replace(/^\S+ is an? /, "");
}

/** The gestures among a model's actions, the buttons that make them, and whether that is all. */
function gesturesOf(actions, isRemote) {
  const found = [];
  for (const action of actions.filter((each) => !NOT_A_GESTURE.test(each))) {
    const words = action.split(/[_-]/);
    const gesture = Object.keys(GESTURES).find((g) => GESTURES[g].some((w) => words.includes(w)));
    if (gesture) found.push([gesture, words.filter((w) => !GESTURE_WORDS.includes(w)).join("_")]);
  }
  if (!found.length && isRemote) {
    found.push(...actions.filter((a) => REMOTE_COMMAND.test(a)).map((a) => ["single", a]));
  }
  return {
    choices: unique(found.map(([gesture]) => gesture)).sort(),
    buttons: unique(found.map(([, button]) => button)).filter(Boolean),
    isAll: found.length === actions.length,
  };
}

function featuresOf(definition) {
  const device = { isDummyDevice: true, endpoints: [], getEndpoint: () => undefined };
  const { exposes } = definition;
  const all = Array.isArray(exposes) ? exposes : exposes({ isDummyDevice: true }, {});
  const endpoints = definition.endpoint?.(device) ?? {};
  const parts = new Map();
  const unmodelled = new Set();
  const actions = [];
  const add = (name = "", capability, keys) => {
    if (!parts.has(name)) parts.set(name, {});
    parts.get(name)[capability] = { ...parts.get(name)[capability], ...keys };
  };

  for (const expose of all) {
    if (expose.type in ACTUATORS) {
      const [capability, table] = ACTUATORS[expose.type];
      for (const feature of expose.features) {
        // Settings such as window detection are exposed as switches too.
        const isSetting = feature.name === "state" && !/^(fan_)?state/.test(feature.property);
        const keys = isSetting ? undefined : table[feature.name]?.(feature);
        if (keys) add(expose.endpoint, capability, keys);
        else unmodelled.add(isSetting ? feature.property : `${capability}.${feature.name}`);
      }
    } else if (expose.name === "action" && expose.values) {
      actions.push(...expose.values.map(String));
    } else if (expose.name === "state" && expose.type === "binary" && expose.access & SETTABLE) {
      add(expose.endpoint, "switch", { power: {} });
    } else {
      const [units, capability, key] = READINGS[expose.name] ?? [];
      const fits = units ? units.includes(expose.unit) : expose.type === "binary";
      if (key && fits && expose.category !== "config") add(expose.endpoint, capability, { [key]: {} });
      else if (expose.name === "voltage" && expose.unit === "mV") unmodelled.add("battery_voltage");
      else if (expose.name !== "linkquality") unmodelled.add(expose.name ?? expose.type);
    }
  }

  const isRemote = !all.some((expose) => expose.type in ACTUATORS);
  const { choices, buttons, isAll } = gesturesOf(unique(actions), isRemote);
  if (choices.length) add("", "button", { gesture: { choices } });
  if (!isAll) unmodelled.add(choices.length ? "other_actions" : "action");
  return {
    power: powerOf(definition, all),
    parts: placed(parts, endpoints),
    buttons: buttons.length > 1 ? buttons : [],
    unmodelled: [...unmodelled].sort(),
    vendor_protocol: Boolean(definition.meta?.tuyaDatapoints),
  };
}

/** Gives each part its endpoint. What belongs to the whole device joins the gang that is there. */
function placed(parts, endpoints) {
  const main = endpoints.default ?? Math.min(...Object.values(endpoints), Infinity);
  const list = [...parts].map(([name, capabilities]) => {
    const endpoint = endpoints[name] ?? (/^\d+$/.test(name) ? Number(name) : main);
    return { endpoint: Number.isFinite(endpoint) ? endpoint : 1, name, capabilities };
  });
  const whole = list.find((part) => !part.name);
  const gang = list.find((part) => part.name && part.endpoint === whole?.endpoint);
  if (gang && !Object.keys(whole.capabilities).some((each) => each in gang.capabilities)) {
    Object.assign(gang.capabilities, whole.capabilities);
    list.splice(list.indexOf(whole), 1);
  }
  return list.sort((a, b) => a.endpoint - b.endpoint);
}

/** The source has no field for it, but a device on batteries nearly always reports on them. */
function powerOf(definition, exposes) {
  const stated = definition.fingerprint?.find((each) => each.powerSource)?.powerSource;
  if (stated) return stated === "Battery" ? "battery" : "mains";
  const hasBattery = exposes.some((each) => /^battery(_low|_state|_voltage)?$/.test(each.name));
  return hasBattery ? "battery" : "mains";
}

/** The strings of the Basic cluster by which the source knows the model, or one white label. */
function identitiesOf(definition, label) {
  const prints = definition.fingerprint ?? [];
  const identity = (print) => ({ manufacturer: print.manufacturerName, model: print.modelID });
  if (label) {
    return unique((label.fingerprint ?? []).map((print) => {
      const same = prints.find((each) => each.manufacturerName === print.manufacturerName);
      const modelID = same?.modelID ?? definition.zigbeeModel?.[0] ?? prints[0]?.modelID;
      return identity({ modelID, ...print });
    }));
  }
  const own = unique([
    ...(definition.zigbeeModel ?? []).map((model) => ({ model })),
    ...prints.filter((print) => print.modelID || print.manufacturerName).map(identity),
  ]);
  const labelled = (definition.whiteLabel ?? []).flatMap((each) => identitiesOf(definition, each));
  const taken = new Set(labelled.map((each) => JSON.stringify(each)));
  const free = own.filter((each) => !taken.has(JSON.stringify(each)));
  return free.length ? free : own;
}

function row(source) {
  const definition = prepareDefinition(source);
  return {
    brand: definition.vendor,
    model: definition.model,
    description: productName(definition.description),
    zigbee: { identities: identitiesOf(definition), ...featuresOf(definition) },
    labels: (definition.whiteLabel ?? []).map((label) => ({
      brand: label.vendor ?? definition.vendor,
      model: label.model,
      description: productName(label.description ?? ""),
      identities: identitiesOf(definition, label),
    })),
  };
}

const rows = readdirSync(join(folder, "dist/devices"))
  .filter((name) => name.endsWith(".js") && name !== "index.js")
  .sort()
  .flatMap((name) => load(`dist/devices/${name}`).definitions.map(row))
  .sort((a, b) => compare(a.brand, b.brand) || compare(a.model, b.model));
const { name, version, license } = load("package.json");
const withoutDefaults = (_, value) => (value === false || value?.length === 0 ? undefined : value);
const lines = [{ name, version, license }, ...rows].map((each) => JSON.stringify(each, withoutDefaults));
process.stdout.write(lines.join("\n") + "\n");
