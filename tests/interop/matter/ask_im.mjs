// matter.js's schemas for the Interaction Model's messages. A value of any type travels as its TLV.
import { load, serve } from "./serve.mjs";

const types = load("@matter/main/types");
const { normalizeAndDecodeReadAttributeReport } = load("@matter/main/protocol");
const { TlvAny } = types;

function withValues(tree, convert) {
  if (Array.isArray(tree)) return tree.map((member) => withValues(member, convert));
  if (tree?.constructor !== Object) return tree;
  const entries = Object.entries(tree).map(([name, member]) => [
    name,
    ["data", "commandFields"].includes(name) ? convert(member) : withValues(member, convert),
  ]);
  return Object.fromEntries(entries);
}

await serve({
  statuses: () => Object.fromEntries(Object.entries(types.Status).filter(([, code]) => code >= 0)),
  encode: (schema, message) =>
    types[schema].encode(withValues(message, (tlv) => TlvAny.decode(tlv))),
  decode: (schema, bytes) =>
    withValues(types[schema].decode(bytes), (stream) => TlvAny.encode(stream)),
  join(chunks) {
    const blocks = chunks.flatMap((chunk) => types.TlvDataReport.decode(chunk).attributeReports);
    const { attributeData } = normalizeAndDecodeReadAttributeReport(blocks);
    return attributeData.map(({ path, value }) => [path.attributeName, value]);
  },
});
