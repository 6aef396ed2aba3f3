// What the matter.js scripts share with the benchmark's.
export * from "../../../tools/hubemu_tools/bench/scripts/matter_js.mjs";
export * from "../../../tools/hubemu_tools/bench/scripts/serve.mjs";
