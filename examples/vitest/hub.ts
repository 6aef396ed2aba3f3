/** Gives each test a hub of its own. `hubctl` must be on the PATH, or named in $HUBCTL. */

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { test as base } from "vitest";

const HUBCTL = process.env.HUBCTL ?? "hubctl";

type Json = Record<string, any>;

/** A failure of the control API, or a tool's refusal. */
export class HubError extends Error {
  readonly code: string;

  constructor({ error, message }: Json) {
    super(`${error}: ${message}`);
    this.code = error;
  }
}

export type Hub = Awaited<ReturnType<typeof startHub>>;

/** `options` go to `hubctl run`: a home file, `--snapshot FILE`, `--seed 1`, `--clock frozen`. */
export async function startHub(...options: string[]) {
  // The hub ends with its standard input, so it cannot outlive a test run that is killed.
  const run = ["run", "--temp", "--port", "0", "--json", "--exit-with-stdin", ...options];
  const child = spawn(HUBCTL, run, { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  const [ready] = await Promise.race([
    once(createInterface(child.stdout), "line"),
    closed.then(([status]) => Promise.reject(new Error(`hubctl run exited with ${status}`))),
  ]);
  const { state } = JSON.parse(ready);
  const { stdout } = await promisify(execFile)(HUBCTL, ["env", "--json", "--state", state]);
  const env: Record<string, string> = JSON.parse(stdout);
  const clients: Client[] = [];

  return {
    /** One operation of the control API. `hubctl openapi` describes them. */
    async control(operation: string, request: Json = {}): Promise<Json> {
      const response = await fetch(`${env.HUBEMU_CONTROL_URL}/${operation}`, {
        method: "POST",
        headers: { authorization: `Bearer ${env.HUBEMU_CONTROL_TOKEN}` },
        body: JSON.stringify(request),
      });
      const body = (await response.json()) as Json;
      if (!response.ok) throw new HubError(body);
      return body;
    },

    /** An MCP client, through an adapter that changes nothing in transit. */
    async connect(): Promise<Client> {
      const client = new Client({ name: "vitest", version: "1" });
      const args = ["mcp", "--raw", "--state", state];
      clients.push(client);
      await client.connect(new StdioClientTransport({ command: HUBCTL, args }));
      return client;
    },

    async stop(): Promise<void> {
      await Promise.all(clients.map((client) => client.close()));
      child.stdin.end();
      await closed;
    },
  };
}

/** A tool's decoded result. A refusal is thrown. */
export async function call(client: Client, name: string, args: Json = {}): Promise<Json> {
  const { content, isError } = await client.callTool({ name, arguments: args });
  const body = JSON.parse((content[0] as { text: string }).text);
  if (isError) throw new HubError(body);
  return body;
}

/** `test` with a `hub` on a frozen clock, and an `mcp` client that is connected to it. */
export const test = base.extend<{ hub: Hub; mcp: Client }>({
  hub: async ({ task }, use) => {
    const hub = await startHub("--clock", "frozen");
    try {
      await use(hub);
      if (task.result?.state === "fail") {
        const { entries } = await hub.control("trace/entries", { last: 30 });
        console.table(entries, ["time", "layer", "device", "text"]);
      }
    } finally {
      await hub.stop();
    }
  },
  mcp: async ({ hub }, use) => use(await hub.connect()),
});
