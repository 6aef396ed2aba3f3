// How the hub's belief stands to the truth.

import { isColor } from "../words.js";

// Links carry values in steps of their own, such as mireds and 254 levels.
const SHARE = 0.005;
const LEAST = 0.011;
const COLOR_STEP = 2;

export function differs(device, { truth, belief }) {
  if (device.kind === null || belief == null || truth == null) return false;
  if (isColor(truth) && isColor(belief)) {
    const hue = Math.abs(truth.h - belief.h);
    return Math.max(Math.min(hue, 360 - hue), Math.abs(truth.s - belief.s)) > COLOR_STEP;
  }
  if (typeof truth !== "number") return truth !== belief;
  return Math.abs(truth - belief) > Math.max(LEAST, Math.abs(truth) * SHARE);
}

export const CONDITIONS = {
  differs: (device) => device.fields.some((field) => differs(device, field)),
  stale: (device) => device.fields.some((field) => field.freshness === "stale"),
  unknown: (device) => !device.listed || device.fields.some((each) => each.freshness === "unknown"),
};
