// The hub's time, and the buttons that stop and move it.

import { act } from "./acting.js";
import { drawer, h, setAttribute, setText, show } from "./dom.js";
import { icon } from "./icons.js";
import { live } from "./live.js";
import { clockText, spanText } from "./words.js";

const STEPS = [1, 60, 600, 7200];

export function clockControls() {
  const time = h("span.time", { role: "timer", "aria-label": "Hub time" });
  const mode = h("span.mode");
  const toggle = h("button", {
    type: "button",
    onclick: () => move(live.frozen ? "clock/unfreeze" : "clock/freeze"),
  });
  const drawToggle = drawer(toggle, (frozen) => icon(frozen ? "play" : "pause"));
  const buttons = h(
    ".segments",
    toggle,
    STEPS.map((seconds) =>
      button(`+${spanText(seconds)}`, `Advance ${spanText(seconds)}`, "clock/advance", { seconds }),
    ),
    button("Settle", "Settle all that is in flight", "clock/settle"),
  );
  const element = h(".clock", { role: "group", "aria-label": "Clock" }, mode, time, buttons);

  function button(text, label, operation, request) {
    const onclick = () => move(operation, request);
    return h("button", { type: "button", "aria-label": label, title: label, onclick }, text);
  }

  // One after another, so that no click is lost and a long step shows as busy.
  let moving = Promise.resolve();
  function move(operation, request) {
    moving = moving.then(async () => {
      setAttribute(element, "aria-busy", true);
      await act(operation, request);
      setAttribute(element, "aria-busy", false);
    });
  }

  function update() {
    const label = live.frozen ? "Let the clock run" : "Freeze the clock";
    setText(time, clockText(live.now));
    setText(mode, live.realTime ? "Real time" : live.frozen ? "Frozen" : "Hub time");
    mode.classList.toggle("frozen", live.frozen);
    setAttribute(toggle, "aria-label", label);
    setAttribute(toggle, "title", label);
    drawToggle(live.frozen);
    show(buttons, !live.realTime);
  }

  return { element, update };
}
