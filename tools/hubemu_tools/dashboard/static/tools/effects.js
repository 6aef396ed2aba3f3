// Gives a call the epoch and effect ID that it needs, unless the user has typed them.

import { call } from "../api.js";

export const MADE_FOR_YOU = ["epoch", "effectId"];

// For `alyt.matter`, whose schema cannot say which operations are effects.
const EFFECT_OPERATIONS = ["write", "invoke"];

export async function withEffects(schema, value) {
  if (Array.isArray(value)) {
    return Promise.all(value.map((item) => withEffects(schema.items ?? {}, item)));
  }
  if (!schema.properties || value?.constructor !== Object) return value;
  const result = {};
  for (const [name, member] of Object.entries(value)) {
    result[name] = await withEffects(schema.properties[name] ?? {}, member);
  }
  const isEffect =
    schema.required?.includes("effectId") || EFFECT_OPERATIONS.includes(value.operation);
  if (!isEffect || !schema.properties.effectId) return result;
  return { ...(await call("hub/new-effect")), ...result };
}
