// The latest actions, and the way of one through the layers.

import { call } from "../api.js";
import { drawer, h, keyedList, setAttribute, setText, show } from "../dom.js";
import { live } from "../live.js";
import { emptyState } from "../widgets.js";
import { clockText, counted, delayText } from "../words.js";
import { sequenceDiagram } from "./diagram.js";
import { writeText } from "./steps.js";

const ACTIONS_LISTED = 50;
const STEPS_OF_AN_ACTION = 500;
const STEPS_OF_ALL_TRAFFIC = 100;
const ALL = "all";
const TONES = { acknowledged: "good", queued: "", sent: "" };
const NOT_CARRIED_OUT = { text: "not carried out", tone: "bad" };

export const timelineLink = (effectId) => `#timeline/${encodeURIComponent(effectId)}`;

export function timelineView() {
  let wanted, seen, route;
  let actions = [];
  let shown = { key: null, entries: [], cursor: 0 };
  const [list, heading, nothing, diagram] = [h("ul"), h("header"), h("div"), sequenceDiagram()];
  const everything = h("a", { href: `#timeline/${ALL}` }, "All traffic");
  const noActions = h("p.hint", "None yet. An agent's actions show here as it makes them.");
  const drawList = keyedList(list, (action) => action.id, actionItem);
  const [drawHeading, drawNothing] = [drawer(heading, headingOf), drawer(nothing, nothingToShow)];
  const element = h(
    ".timeline",
    h(
      "nav.panel.picker",
      { "aria-label": "Actions" },
      h("header", h("h2", "Actions"), everything),
      list,
      noActions,
    ),
    h(
      "section.panel.story",
      { "aria-label": "Sequence diagram" },
      heading,
      diagram.element,
      nothing,
    ),
  );

  function actionItem(first) {
    const outcome = h("span.tag");
    const link = h(
      "a",
      { href: timelineLink(first.id) },
      h("strong", h("bdi", first.device ?? "Unknown device")),
      h("time", clockText(first.time)),
      h("span.what", requestText(first)),
      outcome,
    );
    function update(action) {
      const isEmptyWord = action.outcome === "acknowledged" && fateOf(action) === NOT_CARRIED_OUT;
      const tone = isEmptyWord ? "warn" : (TONES[action.outcome] ?? "bad");
      setText(outcome, isEmptyWord ? NOT_CARRIED_OUT.text : (action.error ?? action.outcome));
      setAttribute(outcome, "class", `tag ${tone}`);
      setAttribute(link, "aria-current", action.id === wanted);
    }
    return { element: h("li", link), update };
  }

  // With no argument it follows the newest action. News never takes away a step that is being read.
  async function update(argument) {
    const asked = `${live.session} ${argument}`;
    const isHeld = asked === route && diagram.isBeingRead();
    const state = `${asked} ${live.trace} ${isHeld}`;
    if (state === seen) return;
    const { effects } = await call("world/effects", { last: ACTIONS_LISTED });
    // A replay is a further use of an ID, and a part of the first use's story.
    actions = [...Map.groupBy(effects, (each) => each.id).values()]
      .map((uses) => uses.find((use) => use.admitted) ?? uses[0])
      .reverse();
    if (argument) wanted = new URLSearchParams(`id=${argument}`).get("id");
    else if (!isHeld) wanted = actions[0]?.id;
    drawList(actions);
    show(noActions, !actions.length);
    setAttribute(everything, "aria-current", wanted === ALL);
    if (!(isHeld && wanted === ALL)) await fetchSteps();
    [seen, route] = [state, asked];
    draw(isHeld);
  }

  async function fetchSteps() {
    const key = `${live.session} ${wanted}`;
    if (key !== shown.key) shown = { key, entries: [], cursor: 0 };
    if (!wanted) return;
    const [effect, last] =
      wanted === ALL ? [undefined, STEPS_OF_ALL_TRAFFIC] : [wanted, STEPS_OF_AN_ACTION];
    const news = await call("trace/entries", { since: shown.cursor, effect, last, decode: true });
    shown = { key, cursor: news.cursor, entries: [...shown.entries, ...news.entries].slice(-last) };
  }

  function draw(isHeld) {
    // The trace also matches the end of an ID.
    const own = shown.entries.filter((entry) => entry.effect === wanted);
    const entries = wanted === ALL ? shown.entries.toReversed() : own;
    const action = actions.find((each) => each.id === wanted);
    const device = wanted === ALL ? null : (action?.device ?? entries[0]?.device ?? "Device");
    // A request is noted once it has been answered, and so after what the firmware logged of it.
    const request = device ? entries.findIndex((entry) => entry.layer === "mcp") : 0;
    if (request > 0) entries.unshift(...entries.splice(request, 1));
    const took = entries.length ? entries.at(-1).time - entries[0].time : 0;
    drawHeading({ wanted, device, action, steps: entries.length, took, isHeld });
    drawNothing(wanted === ALL ? ALL : Boolean(wanted));
    diagram.update(entries, device);
    show(heading, wanted);
    show(diagram.element, entries.length);
    show(nothing, !entries.length);
  }

  const subtitle = "One action's way to the device and back. Open a step to see its frame.";
  return { name: "timeline", title: "Timeline", subtitle, element, update };
}

function requestText({ request }) {
  return writeText(request.write) ?? (request.operation ? `Matter ${request.operation}` : "Action");
}

// The device's side of the story. Nobody knows that of a real device.
function fateOf({ carriedOut, outcome, deviceId, request }) {
  if (carriedOut) return { text: "carried out", tone: "good" };
  if (outcome === "queued" || outcome === "sent") return { text: "on its way", tone: "" };
  return request.write && live.devices.get(deviceId)?.kind !== null ? NOT_CARRIED_OUT : null;
}

function headingOf({ wanted, device, action, steps, took, isHeld }) {
  if (wanted === ALL) {
    const latest = `The latest ${counted(steps, "step")}, newest first`;
    return [h("h2", "All traffic"), h("small", isHeld ? "Paused while you read a step" : latest)];
  }
  const fate = action && fateOf(action);
  const facts = [
    `${counted(steps, "step")} · ${delayText(took)}`,
    fate && h("span", { class: `tag ${fate.tone}` }, fate.text),
  ];
  const what = action && h("span.what", requestText(action));
  return [h("h2", h("bdi", device), what), h("small", facts)];
}

function nothingToShow(wanted) {
  if (wanted === ALL) return emptyState("timeline", "All is quiet", "Nothing has happened yet.");
  if (wanted) {
    return emptyState("clock", "Not in the trace", "Newer entries have taken this action's place.");
  }
  const advice = [
    "Make one in the ",
    h("a", { href: "#tools" }, "tool console"),
    " or with ",
    h("code", "hubctl act"),
    ".",
  ];
  return emptyState("timeline", "No action yet", advice);
}
