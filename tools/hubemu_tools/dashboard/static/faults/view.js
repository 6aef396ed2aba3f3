// Every fault that can be staged, by the layer in which it happens.

import { fill, h } from "../dom.js";
import { live } from "../live.js";
import { devicePicker } from "../widgets.js";
import { sentence } from "../words.js";
import { canTakeFaults, faultRow } from "./row.js";

const needsDevice = (kind) => kind.device === "required";

export function faultsView() {
  const element = h(".faults");
  let rows = [];
  let drawn;

  function update() {
    // What was typed outlasts a restart of the hub.
    const table = JSON.stringify(live.faultKinds);
    if (drawn !== table) {
      drawn = table;
      rows = [];
      // A device's faults are those most often wanted.
      const kinds = live.faultKinds.toSorted((a, b) => needsDevice(b) - needsDevice(a));
      fill(element, [...Map.groupBy(kinds, (kind) => kind.layer)].map(layerPanel));
    }
    for (const row of rows) row.update();
  }

  function layerPanel([layer, kinds]) {
    const picker = kinds.some(needsDevice) && devicePicker("Choose a device…", canTakeFaults);
    if (picker) {
      picker.ariaLabel = "Device for these faults";
      picker.addEventListener("change", update);
    }
    const own = kinds.map((kind) => faultRow(kind, needsDevice(kind) ? () => picker.value : null));
    rows.push(...own);
    const heading = h("h2", layer === "lan" ? "LAN" : sentence(layer));
    return h(
      "section.panel",
      h("header", heading, picker),
      h(
        "ul",
        own.map((row) => row.element),
      ),
    );
  }

  const subtitle = "Each acts in the layer where it would really happen.";
  return { name: "faults", title: "Faults", subtitle, element, update };
}
