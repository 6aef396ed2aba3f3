// The rooms and their devices.

import { drawer, h, keyedList, setAttribute, setText, show } from "../dom.js";
import { icon } from "../icons.js";
import { live } from "../live.js";
import { emptyState, notice } from "../widgets.js";
import { CONDITIONS } from "./agreement.js";
import { describe, deviceCard, faultsOn } from "./card.js";
import { deviceDetails } from "./details.js";
import { columnHeads } from "./fields.js";

// A larger room goes on in further panels, so that it can fill the page's columns.
const DEVICES_IN_A_PANEL = 6;

const FILTERS = [
  { title: "All", tone: "", passes: () => true },
  { title: "Differ", tone: "bad", passes: CONDITIONS.differs },
  { title: "Stale", tone: "warn", passes: CONDITIONS.stale },
  { title: "Unknown", tone: "", passes: CONDITIONS.unknown },
  { title: "With faults", tone: "bad", passes: (device) => faultsOn(device).length > 0 },
];

export function houseView() {
  let filter = FILTERS[0];
  let revision;
  let touched; // The ID of the device last in use, which no change of its own takes out of view.
  const details = deviceDetails();
  const label = "Find a device or a room";
  const search = h("input", { type: "search", placeholder: label, "aria-label": label });
  search.addEventListener("input", () => choose(filter));
  const filters = FILTERS.map((each) => {
    const count = h("span.count");
    const onclick = () => choose(each);
    return { ...each, count, button: h("button", { type: "button", onclick }, each.title, count) };
  });
  const [rooms, trouble, nothing] = [h(".rooms"), h("div"), h("div")];
  const drawRooms = keyedList(
    rooms,
    (room) => room.key,
    (room) => roomPanel(room, details.open, (id) => (touched = id)),
  );
  const drawTrouble = drawer(trouble, unreadNotice);
  const drawNothing = drawer(nothing, nothingToShow);
  const element = h(
    ".house",
    h(
      ".toolbar",
      h(
        ".segments",
        { role: "group", "aria-label": "Show" },
        filters.map((each) => each.button),
      ),
      h(".search", icon("search"), search, h("kbd", "/")),
    ),
    trouble,
    rooms,
    nothing,
    details.element,
  );

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || element.hidden || event.target.matches("input, select")) return;
    event.preventDefault();
    search.focus();
  });

  function choose(wanted) {
    [filter, touched] = [wanted, undefined];
    draw();
  }

  function draw() {
    const devices = [...live.devices.values()];
    const words = search.value.toLowerCase().split(/\s+/);
    const found = devices.filter((device) => {
      const text = [device.name, device.room, describe(device), device.id].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    for (const { title, tone, passes, count, button } of filters) {
      const number = found.filter(passes).length;
      setText(count, number);
      setAttribute(count, "data-tone", number ? tone : "");
      setAttribute(button, "aria-pressed", title === filter.title);
    }
    const shown = panelsOf(found, (device) => device.id === touched || filter.passes(device));
    drawRooms(shown);
    drawTrouble(live.unread);
    drawNothing(devices.length > 0);
    show(nothing, !shown.length);
  }

  function update() {
    if (revision !== live.revision) draw();
    revision = live.revision;
    return details.update();
  }

  const subtitle = "What is true, beside what the hub believes. Change a value to act as a person.";
  return { name: "house", title: "House", subtitle, element, update };
}

// A device keeps its panel while others pass in and out of the filter, and so keeps the focus.
function panelsOf(devices, passes) {
  const rooms = [...Map.groupBy(devices, (device) => device.room)];
  rooms.sort(([a], [b]) => (a === null) - (b === null));
  return rooms.flatMap(([name, members]) =>
    [...Map.groupBy(members, (_, index) => Math.floor(index / DEVICES_IN_A_PANEL))]
      .map(([part, own]) => ({ key: JSON.stringify([name, part]), devices: own.filter(passes) }))
      .filter((panel) => panel.devices.length)
      .map((panel, index) => ({ ...panel, name, isContinued: index > 0 })),
  );
}

function roomPanel({ name }, onOpen, onTouch) {
  const list = h("div");
  const drawDevices = keyedList(
    list,
    (device) => device.id,
    () => deviceCard(onOpen, onTouch),
  );
  const continued = h("small", "continued");
  const title = h("h2", h("bdi", name ?? "No room"), continued);
  const element = h("section.panel.room", columnHeads(title), list);

  function update({ devices, isContinued }) {
    show(continued, isContinued);
    drawDevices(devices);
  }

  return { element, update };
}

function unreadNotice(why) {
  return why && notice("warn", h("strong", "The hub's belief cannot be read. "), why);
}

function nothingToShow(hasDevices) {
  if (hasDevices) return emptyState("search", "No device matches", "Try another word or filter.");
  const advice = ["Give ", h("code", "hubctl run"), " a home file, or pair a device."];
  return emptyState("house", "The house is empty", advice);
}
