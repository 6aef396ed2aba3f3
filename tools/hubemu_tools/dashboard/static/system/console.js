// What the ESP32 prints.

import { act } from "../acting.js";
import { call } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { live } from "../live.js";

const KEPT_LINES = 1000;
const LOG_LINE = /^([EWIDV])( \(\d+\) )(.*?: )(.*)/;

export function consolePanel() {
  const log = h("pre.console", { role: "log", tabindex: 0, "aria-label": "Console" });
  const onclick = () => act("hub/reboot");
  const reboot = h("button.button", { type: "button", onclick }, icon("restart"), "Reboot");
  let session, cursor;
  let isAtEnd = true;
  log.addEventListener("scroll", () => {
    isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  });

  async function update() {
    if (session !== live.session) {
      [session, cursor] = [live.session, 0];
      log.replaceChildren();
    }
    const news = await call("hub/console", { since: cursor });
    cursor = news.cursor;
    log.append(...news.lines.map(lineOf));
    while (log.childElementCount > KEPT_LINES) log.firstElementChild.remove();
    if (isAtEnd) log.scrollTop = log.scrollHeight;
  }

  return { element: h("section.panel.wide", h("header", h("h2", "Console"), reboot), log), update };
}

function lineOf(line) {
  const [, level, time, tag, text] = line.match(LOG_LINE) ?? [];
  if (!level) return h("div", line || " ");
  return h(
    "div",
    { "data-level": level },
    h("span.stamp", level, time),
    h("span.source", tag),
    text,
  );
}
