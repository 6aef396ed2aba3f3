// Reads a list of {manufacturer, model} and prints the model that the converters take each for.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { findByDevice, setLogger } = createRequire(import.meta.url)(process.argv[2]);
setLogger({ debug() {}, info() {}, warning() {}, error() {} });
const names = [];
for (const { manufacturer, model } of JSON.parse(readFileSync(0, "utf8"))) {
  const device = { manufacturerName: manufacturer, modelID: model, ieeeAddr: "0x00", endpoints: [] };
  const found = await findByDevice(device);
  names.push(found ? `${found.vendor} ${found.model}` : null);
}
console.log(JSON.stringify(names));
