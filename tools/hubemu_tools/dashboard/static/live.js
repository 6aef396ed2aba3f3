// What the page knows of the hub, and the loop that keeps it current while the tab is in view.

import { Failure, call, join } from "./api.js";

const POLL_MS = 500;
// Each poll has the hub look at every device, on the time of its clients.
const [LARGE_HOUSE, LARGE_HOUSE_POLL_MS] = [50, 1000];
const RETRY_MS = 1000;
const AFTER_ACTING_MS = 100; // By then most devices have reported.
const PATIENCE_MS = 15000;
const HEAP_SAMPLES = 240;

export const live = {
  status: "connecting", // Or "live", "gone" or "signed-out".
  session: 0, // Moves on with each connection, which may be to another hub.
  devices: new Map(),
  revision: 0, // Moves on when a device or the faults change.
  heap: [],
  faults: [],
  faultKinds: [],
  info: null,
};

let cursor = "";
let nextPause = POLL_MS;
let wake = () => {};

export function pollSoon() {
  nextPause = AFTER_ACTING_MS;
  wake();
}

// `render` is awaited, so that a view can ask for more without requests piling up.
export async function follow(render) {
  document.addEventListener("visibilitychange", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (document.hidden) {
      await woken;
      continue;
    }
    const pause = nextPause;
    nextPause = live.devices.size > LARGE_HOUSE ? LARGE_HOUSE_POLL_MS : POLL_MS;
    await attempt(poll);
    await attempt(render);
    const timer = setTimeout(wake, live.status === "live" ? pause : RETRY_MS);
    await woken;
    clearTimeout(timer);
  }
}

async function attempt(step) {
  try {
    await step();
  } catch (error) {
    if (!(error instanceof Failure)) reportError(error);
    else if (step === poll) {
      // The hub may have restarted between two polls, so one refusal is no proof.
      const isRefused = error.code === "unauthorized" && live.status !== "live";
      live.status = isRefused ? "signed-out" : "gone";
    }
  }
}

async function poll() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  if (live.status !== "live") {
    await join(signal);
    live.info = await call("hub/info", {}, signal);
    live.faultKinds = (await call("fault/kinds", {}, signal)).faults;
    live.heap = [];
    live.session++;
    cursor = "";
  }
  take(await call("hub/changes", { since: cursor }, signal));
  live.status = "live";
}

function take({ cursor: next, complete, devices, removed, ...vitals }) {
  cursor = next;
  if (complete) live.devices.clear();
  for (const id of removed) live.devices.delete(id);
  for (const device of devices) live.devices.set(device.id, device);
  const mood = ({ faults, unread }) => `${faults.map((fault) => fault.id)} ${unread}`;
  if (complete || devices.length || removed.length || mood(vitals) !== mood(live)) live.revision++;
  Object.assign(live, vitals);
  live.heap.push({ at: performance.now(), memory: live.memory });
  if (live.heap.length > HEAP_SAMPLES) live.heap.shift();
}
