// Signs in, and shows the view that the address names.

import { redeem } from "./api.js";
import { faultsView } from "./faults/view.js";
import { houseView } from "./house/view.js";
import { follow, live, pollSoon } from "./live.js";
import { gateDrawer, shell } from "./shell.js";
import { systemView } from "./system/view.js";
import { timelineView } from "./timeline/view.js";
import { toolsView } from "./tools/view.js";

// Each has a `name`, a `title`, a `subtitle`, an `element`, and `update`, called only while shown.
const views = [houseView(), timelineView(), toolsView(), faultsView(), systemView()];
const frame = shell(views, () => linkFailure);
const gate = document.getElementById("gate");
const drawGate = gateDrawer(gate);
let linkFailure = null;

async function useLink() {
  const code = location.hash.match(/^#code=(.*)/)?.[1];
  if (code === undefined) return;
  history.replaceState(null, "", location.pathname);
  linkFailure = await redeem(code).then(
    () => null,
    (error) => error.message,
  );
}

function route() {
  const [name, argument] = location.hash.slice(1).split("/");
  return [views.find((view) => view.name === name) ?? views[0], argument];
}

async function render() {
  if (gate.isConnected) {
    if (live.status !== "live") return drawGate({ status: live.status, linkFailure });
    gate.replaceWith(frame.element);
  }
  const [view, argument] = route();
  frame.update(view);
  if (live.status === "live") await view.update(argument);
}

addEventListener("hashchange", async () => {
  await useLink();
  if (!gate.isConnected) frame.update(route()[0]);
  pollSoon();
});

await useLink();
follow(render);
