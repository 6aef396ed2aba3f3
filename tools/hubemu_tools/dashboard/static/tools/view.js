// The tool console: a form for each tool that the hub lists.

import { Failure, call } from "../api.js";
import { fill, h, keyedList, setAttribute, show } from "../dom.js";
import { live, pollSoon } from "../live.js";
import { emptyState } from "../widgets.js";
import { withEffects } from "./effects.js";
import { formFor } from "./form.js";
import { outcomeOf } from "./outcome.js";

const FIRST_TOOL = "alyt.action";

export function toolsView() {
  let listing = { tools: [], writes: [] };
  let listedAt, chosen;
  const [list, benches, nothing] = [h("ul"), h("div"), h(".panel", { hidden: true })];
  const picker = h(
    "nav.panel.picker",
    { "aria-label": "Tools" },
    h("header", h("h2", "Tools")),
    list,
  );
  const desk = h(".tools", picker, benches);
  // A form keeps what was typed for as long as its tool stays the same.
  const drawBenches = keyedList(benches, JSON.stringify, (tool) => {
    const element = bench(tool, listing.writes);
    return { element, update: () => show(element, tool.name === chosen) };
  });
  const drawList = keyedList(list, JSON.stringify, ({ name, title }) => {
    const href = `#tools/${encodeURIComponent(name)}`;
    const link = h("a", { href }, h("strong", name), h("span.what", title));
    return {
      element: h("li", link),
      update: () => setAttribute(link, "aria-current", name === chosen),
    };
  });

  async function update(argument) {
    // Other firmware, with other tools, comes only with a new epoch.
    const boot = `${live.session} ${live.memory?.epoch} ${live.unread}`;
    if (boot !== listedAt) {
      listing = await call("hub/tools").catch((error) => {
        fill(nothing, emptyState("tools", "The hub lists no tools", error.message));
        return listing;
      });
      listedAt = boot;
    }
    const names = listing.tools.map((tool) => tool.name);
    const named = names.find((name) => encodeURIComponent(name) === argument);
    chosen = named ?? [chosen, FIRST_TOOL, names[0]].find((name) => names.includes(name));
    drawList(listing.tools);
    drawBenches(listing.tools);
    show(desk, names.length);
    show(nothing, !names.length);
  }

  const subtitle = "Call the hub's MCP tools as an agent would. Faults hit these calls too.";
  return { name: "tools", title: "Tools", subtitle, element: h("div", desk, nothing), update };
}

function bench({ name, description = "", inputSchema: schema, annotations }, writes) {
  const form = formFor(schema, writes);
  const advice = "The hub's answer shows here.";
  const outcome = h(
    "section.panel.outcome",
    { "aria-live": "polite" },
    emptyState("tools", "No call yet", advice),
  );
  const [gist, ...rest] = description.split(/(?<=\.) (?=[A-Z])/);
  let isBusy = false;

  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    const made = {};
    try {
      made.sent = await withEffects(schema, form.read());
      made.result = (await call("hub/call", { tool: name, arguments: made.sent })).result;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      made.failure = error;
    } finally {
      isBusy = false;
    }
    fill(outcome, outcomeOf(made));
    pollSoon();
  }

  const tag = h("span.tag", annotations?.readOnlyHint ? "read-only" : "has effects");
  const about = rest.length
    ? h("details.about", h("summary", gist, " ", h("span.link", "More")), h("p", rest.join(" ")))
    : h("p.about", gist);
  const body = h(".bench-body", about, form.element, h("button.button.primary", "Call"));
  const panel = h(
    "form.panel",
    { onsubmit, "aria-label": name },
    h("header", h("h2", name), tag),
    body,
  );
  return h(".bench", panel, outcome);
}
