// A device's values, each with the house's truth beside the hub's belief.

import { drawer, h, keyedList, setAttribute } from "../dom.js";
import { icon } from "../icons.js";
import { labelOf, valueText } from "../words.js";
import { differs } from "./agreement.js";
import { truthCell } from "./truth.js";

export function columnHeads(first) {
  const heads = h(".pair", h("span.head", "House"), h("span.head", "Hub believes"));
  return h(".heads", first, heads);
}

// `noteOn` may give words to put under a belief.
export function fieldTable(noteOn = () => null) {
  const element = h(".fields", { role: "table" });
  let device;
  const keyOf = (field) =>
    JSON.stringify([device.name, field.capability, field.key, field.setting]);
  const drawRows = keyedList(element, keyOf, (first) => {
    const truth = truthCell(device, first);
    const belief = h(".belief", { role: "cell" });
    const drawBelief = drawer(belief, beliefParts);
    const name = `${first.capability}.${first.key}`;
    const label = h("span.label", { role: "rowheader", title: name }, labelOf(first));

    function update(field) {
      const text = valueText(field, field.belief);
      const state = { text, freshness: field.freshness, isWrong: differs(device, field) };
      truth.update(field);
      drawBelief({ ...state, note: noteOn(field) });
      setAttribute(belief, "data-freshness", field.freshness ?? "none");
    }

    return {
      element: h(".row", { role: "row", "data-field": name }, label, truth.element, belief),
      update,
    };
  });

  function update(latest) {
    device = latest;
    setAttribute(element, "aria-label", `${device.name}: the house, then the hub's belief`);
    drawRows(device.fields);
  }

  return { element, update };
}

function beliefParts({ text, freshness, isWrong, note }) {
  const dot =
    freshness && h("span.dot", { role: "img", "aria-label": freshness, title: freshness });
  const warning = isWrong && [icon("unequal"), h("span.unseen", "Differs: ")];
  return [
    !isWrong && dot,
    h(
      isWrong ? "span.value.wrong" : "span.value",
      warning,
      freshness === "unknown" ? "unknown" : text,
    ),
    freshness === "stale" && h("span.tag.warn", "stale"),
    note && h("small", note),
  ];
}
