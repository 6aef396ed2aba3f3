// The hub itself: its heaps, its clients and its console.

import { h } from "../dom.js";
import { clientsPanel } from "./clients.js";
import { consolePanel } from "./console.js";
import { heapGraph } from "./heap.js";

export function systemView() {
  const heaps = [heapGraph("internal", "Internal RAM"), heapGraph("psram", "PSRAM")];
  const panels = [...heaps, clientsPanel(), consolePanel()];
  return {
    name: "system",
    title: "System",
    subtitle: "The ESP32's memory, its clients and its console.",
    element: h(
      ".system",
      panels.map((panel) => panel.element),
    ),
    update: () => Promise.all(panels.map((panel) => panel.update())),
  };
}
