// The panel of one device: its values with their ages, and the faults that it can be given.

import { call } from "../api.js";
import { drawer, fill, h } from "../dom.js";
import { faultRow } from "../faults/row.js";
import { deviceIcon } from "../icons.js";
import { live, pollSoon } from "../live.js";
import { iconButton } from "../widgets.js";
import { spanText } from "../words.js";
import { describe } from "./card.js";
import { columnHeads, fieldTable } from "./fields.js";

export function deviceDetails() {
  const element = h("dialog.details");
  element.addEventListener("click", (event) => event.target === element && element.close());
  let refresh;

  function open(id) {
    const device = live.devices.get(id);
    const kinds = device.kind === null ? [] : live.faultKinds.filter((k) => k.device !== "none");
    const faults = kinds.map((kind) => faultRow(kind, () => device.whole ?? id));
    let compared = { fields: [], notModelled: [] };
    const table = fieldTable(({ capability, key }) => {
      const age = compared.fields.find((f) => f.capability === capability && f.key === key)?.ageMs;
      return age == null ? null : `told ${spanText(age / 1000)} ago`;
    });
    const gaps = h("section");
    const drawGaps = drawer(gaps, (lines) => [
      lines.length > 0 && h("h3", "Not modelled"),
      lines.map((line) => h("p.hint", line)),
    ]);
    const about = [device.room, describe(device)].filter(Boolean).join(" · ");
    const body = h(
      ".details-body",
      h(
        "header",
        h("span.badge", deviceIcon(device)),
        h(".naming", h("h2", h("bdi", device.name)), h("small", about)),
        iconButton("close", "Close", () => element.close()),
      ),
      h("section", columnHeads(), table.element),
      faults.length > 0 &&
        h(
          "section",
          h("h3", "Faults"),
          h(
            "ul",
            faults.map((f) => f.element),
          ),
        ),
      gaps,
      h("section", h("h3", "Device ID"), h("code", id)),
    );
    const draw = () => {
      table.update(live.devices.get(id) ?? device);
      for (const fault of faults) fault.update();
      drawGaps(compared.notModelled);
    };
    refresh = async () => {
      if (!live.devices.has(id)) return element.close();
      if (device.kind !== null) [compared] = (await call("world/compare", { device: id })).devices;
      draw();
    };
    draw();
    element.ariaLabel = device.name;
    fill(element, body).showModal();
    pollSoon();
  }

  return { element, open, update: () => element.open && refresh() };
}
