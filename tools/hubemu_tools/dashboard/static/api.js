// The control API, and signing in to it.

import { hasSpent, keepSecret, sign } from "./keyring.js";

export class Failure extends Error {
  constructor({ error, message, details }) {
    super(message);
    this.code = error;
    this.details = details;
  }
}

let pass = null;

async function send(path, options) {
  let response, body;
  try {
    response = await fetch(path, options);
    body = await response.json();
  } catch {
    throw new Failure({ error: "gone", message: "The hub does not answer." });
  }
  if (!response.ok) throw new Failure(body);
  return body;
}

function post(path, request, options) {
  return send(path, { method: "POST", body: JSON.stringify(request), ...options });
}

export function call(operation, request = {}, signal = undefined) {
  return post(`/${operation}`, request, { headers: { Authorization: `Bearer ${pass}` }, signal });
}

export async function redeem(code) {
  if (await hasSpent(code)) return;
  await keepSecret((await post("sign-in", { code })).secret, code);
}

// Works out the pass for the run of the hub that answers now.
export async function join(signal) {
  const { run } = await send("run", { signal });
  pass = await sign(`${location.port}:${run}`);
  if (pass === null) throw new Failure({ error: "unauthorized", message: "Not signed in." });
}
