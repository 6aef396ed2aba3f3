import { randomBytes } from "node:crypto";
import type { Client } from "@modelcontextprotocol/client";
import { describe } from "vitest";
import { call, test } from "./hub.ts";

const LAMP_ON = { command: "set", capability: "light", key: "power", value: true };
const UNLOCK = { command: "set", capability: "lock", key: "locked", value: false };

/** The arguments of one action, with a new effect ID. Your agent's code goes in its place. */
async function action(mcp: Client, deviceId: string, write: object) {
  const { epoch, nowMonotonicMs } = await call(mcp, "alyt.read", { deviceId });
  const time = nowMonotonicMs.toString(16).padStart(8, "0");
  return { deviceId, write, epoch, effectId: `${epoch}:${time}:${randomBytes(8).toString("hex")}` };
}

describe.concurrent("each in a house of its own", { timeout: 60_000 }, () => {
  test("an action is admitted before it is carried out", async ({ hub, mcp, expect }) => {
    const lamp = await hub.control("world/device", { device: "Kitchen lamp" });
    await call(mcp, "alyt.action", await action(mcp, lamp.id, LAMP_ON));
    expect((await hub.control("world/commands")).commands).toEqual([]);

    await hub.control("world/wait", { device: lamp.id, capability: "light", values: { power: true } });
    expect((await hub.control("world/commands")).commands).toHaveLength(1);
  });

  test("a retry with the same effect ID does nothing twice", async ({ hub, mcp, expect }) => {
    const lamp = await hub.control("world/device", { device: "Kitchen lamp" });
    const turnOn = await action(mcp, lamp.id, LAMP_ON);
    await hub.control("fault/start", { name: "disconnect", count: 1 });
    await expect(call(mcp, "alyt.action", turnOn)).rejects.toThrow();

    const retry = call(await hub.connect(), "alyt.action", turnOn);
    await expect(retry).rejects.toMatchObject({ code: "effect_replayed" });
    await hub.control("clock/settle");
    expect((await hub.control("world/effects")).effects).toMatchObject([
      { admitted: true, carriedOut: true },
      { admitted: false, carriedOut: false },
    ]);
  });

  test("a jammed lock acknowledges, and stays locked", async ({ hub, mcp, expect }) => {
    const door = await hub.control("world/device", { device: "Front door" });
    await hub.control("fault/start", { name: "jammed", device: door.id });
    await call(mcp, "alyt.action", await action(mcp, door.id, UNLOCK));

    const unlocked = { device: door.id, capability: "lock", values: { locked: false }, timeout: 10 };
    await expect(hub.control("world/wait", unlocked)).rejects.toMatchObject({ code: "wait_timeout" });
    expect((await hub.control("world/effects")).effects[0].outcome).toBe("acknowledged");
  });

  test("a silent sensor turns stale, and keeps its old value", async ({ hub, mcp, expect }) => {
    const device = "Sink leak sensor";
    await hub.control("fault/start", { name: "offline", device });
    const wet = { device, capability: "sensor.leak", values: { wet: true } };
    const sensor = await hub.control("world/set", wet);
    await hub.control("clock/advance", { seconds: 3 * 3600 });

    const { fields } = await call(mcp, "alyt.read", { deviceId: sensor.id });
    expect(fields[0]).toMatchObject({ key: "wet", value: false, freshness: "stale" });
  });

  test("a snapshot brings a device back", async ({ hub, expect }) => {
    const saved = await hub.control("snapshot/save");
    const { id } = await hub.control("world/remove", { device: "Hall light" });
    await hub.control("snapshot/restore", saved);

    const { devices } = await call(await hub.connect(), "alyt.enumerate");
    expect(devices).toContainEqual(expect.objectContaining({ deviceId: id }));
  });
});
