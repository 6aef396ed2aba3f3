// Changing something in the hub or the house, and telling the user how it went.

import { Failure, call } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { pollSoon } from "./live.js";

const TOAST_MS = 6000;

const toasts = h(".toasts", { role: "status" });

// Gives the result, or null once it has shown why not.
export async function act(operation, request) {
  try {
    return await call(operation, request);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    toast(error.message, "warning");
    return null;
  } finally {
    pollSoon();
  }
}

export function toast(text, iconName) {
  const element = h(`.toast.${iconName}`, icon(iconName), h("span", text));
  // An open dialog covers all that is outside it.
  (document.querySelector("dialog[open]") ?? document.body).append(toasts);
  toasts.replaceChildren(element);
  setTimeout(() => element.remove(), TOAST_MS);
}
