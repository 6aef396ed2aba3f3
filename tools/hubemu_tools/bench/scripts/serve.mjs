// What the matter.js scripts share. Their arguments are node_modules and a folder to store in.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [modules, storage] = process.argv.splice(2);
process.env.MATTER_STORAGE_PATH = storage;
export const load = createRequire(`${modules}/`);

const { Logger, LogFormat, LogLevel } = load("@matter/main");
const complaints = [];
Logger.level = process.env.MATTER_LOG_LEVEL ?? LogLevel.WARN;
Logger.format = LogFormat.PLAIN;
Logger.destinations.default.write = (text, { level }) => {
  console.error(text);
  if (level >= LogLevel.WARN) complaints.push(text);
};

function toJson(key, value) {
  if (ArrayBuffer.isView(this[key])) return { hex: Buffer.from(this[key]).toString("hex") };
  return typeof value === "bigint" ? JSON.rawJSON(String(value)) : value;
}

function fromJson(key, value, context) {
  if (value?.hex !== undefined) return new Uint8Array(Buffer.from(value.hex, "hex"));
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? BigInt(context.source) : value;
}

export async function serve(operations) {
  operations.complaints = () => complaints.splice(0);
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, ...values] = JSON.parse(line, fromJson);
    try {
      console.log(JSON.stringify({ result: await operations[name](...values) }, toJson));
    } catch (error) {
      console.log(JSON.stringify({ error: `${name}: ${LogFormat.formats.plain(error)}` }));
    }
  }
  process.exit();
}
