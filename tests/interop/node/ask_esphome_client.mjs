// esphome-client, connected to a hub. Answers each line of JSON with one.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { openEspHomeClient } = await import(pathToFileURL(process.argv[2]));
const complaints = [];
const complain = (message) => complaints.push(String(message));
const logger = { debug() {}, info() {}, warn: complain, error: complain };
const events = [];
let client;

const operations = {
  async connect(host, port, psk) {
    client = await openEspHomeClient({ host, port, psk, logger, reconnect: false });
    client.on("event", (event) => events.push(event));
  },
  entities: () => client.getEntitiesWithIds(),
  subDevices: () => client.subDevices(),
  states: () => Object.fromEntries(client.snapshot()),
  events: () => events,
  command: (id, options) => client.command(id, options),
  async disconnect() {
    await client.disconnectAsync();
    return complaints;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await operations[name](...values) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.stack }));
  }
}
