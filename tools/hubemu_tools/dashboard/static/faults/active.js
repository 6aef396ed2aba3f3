// The faults that are in force, shown beside every view.

import { act } from "../acting.js";
import { h, keyedList, setText, show } from "../dom.js";
import { live } from "../live.js";
import { iconButton } from "../widgets.js";
import { counted, spanText } from "../words.js";

export function activeFaults() {
  const list = h("ul");
  const drawList = keyedList(list, (fault) => `${live.session} ${fault.id}`, chip);
  const element = h(
    "section.active-faults",
    { "aria-label": "Active faults" },
    h(
      "header",
      h("h2", "Active faults"),
      h("button.link", { type: "button", onclick: () => act("fault/end") }, "End all"),
    ),
    list,
  );

  function update() {
    show(element, live.faults.length);
    drawList(live.faults);
  }

  return { element, update };
}

function chip({ id, name, device }) {
  const progress = h("small");
  const end = iconButton("close", `End ${name}${device ? ` on ${device}` : ""}`, () =>
    act("fault/end", { id }),
  );

  function update({ hits, seconds, started }) {
    const left = seconds != null && `${spanText(Math.max(0, started + seconds - live.now))} left`;
    setText(progress, [hits && counted(hits, "hit"), left].filter(Boolean).join(", "));
  }

  return {
    element: h("li", h("div", h("strong", name), device && h("bdi", device), progress), end),
    update,
  };
}
