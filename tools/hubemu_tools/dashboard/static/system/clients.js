// Who is connected to the LAN API.

import { call } from "../api.js";
import { drawer, h } from "../dom.js";
import { spanText } from "../words.js";

const HEADINGS = ["Client", "From", "Connected", "Calls", "Follows"];

export function clientsPanel() {
  const body = h(".scrolls");
  const draw = drawer(body, (rows) => {
    if (!rows.length)
      return h(
        "p.hint",
        "Nobody is connected to the LAN API. An embedded hub's own client does not use it.",
      );
    const head = h(
      "thead",
      h(
        "tr",
        HEADINGS.map((each) => h("th", { scope: "col" }, each)),
      ),
    );
    return h(
      "table",
      head,
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((cell) => h("td", cell)),
          ),
        ),
      ),
    );
  });

  async function update() {
    const { clients } = await call("hub/clients");
    draw(clients.map(cellsOf));
  }

  return { element: h("section.panel.clients", h("header", h("h2", "Clients")), body), update };
}

function cellsOf({ name, address, seconds, calls, followsStates, followsLogs }) {
  const follows = [followsStates && "states", followsLogs && "logs"].filter(Boolean).join(", ");
  return [
    name || "No name yet",
    address,
    spanText(seconds),
    calls.toLocaleString("en"),
    follows || "—",
  ];
}
