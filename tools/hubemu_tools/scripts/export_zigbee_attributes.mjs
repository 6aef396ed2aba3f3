// Prints emulator/hubemu/clone/zigbee/attributes.json, given the folder of npm's zigbee-herdsman:
//
//     node export_zigbee_attributes.mjs node_modules/zigbee-herdsman > attributes.json
//
// By cluster and attribute, it has the ZCL type of each standard attribute, negated if the
// attribute can be written. It keeps numbers only.

import { createRequire } from "node:module";
import { join, resolve } from "node:path";

if (process.argv.length !== 3) throw new Error("give the folder of zigbee-herdsman");
const load = (path) => createRequire(import.meta.url)(join(resolve(process.argv[2]), path));
const { Clusters } = load("dist/index.js").Zcl;
const { name, version, license } = load("package.json");

const FIRST_OF_VENDORS = 0x5000;
const isStandard = (each) => each.manufacturerCode === undefined && each.ID < FIRST_OF_VENDORS;
const byId = (a, b) => a.ID - b.ID;

const lines = Object.values(Clusters)
  .filter(isStandard)
  .sort(byId)
  .map((cluster) => {
    const types = Object.values(cluster.attributes)
      .filter(isStandard)
      .sort(byId)
      .map((each) => [each.ID, each.write ? -each.type : each.type]);
    return `"${cluster.ID}":${JSON.stringify(Object.fromEntries(types))}`;
  });
const source = JSON.stringify(`${name} ${version} (${license})`);
console.log(`{"source":${source},"clusters":{\n${lines.join(",\n")}\n}}`);
