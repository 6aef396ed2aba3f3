// Light or dark: the system's choice, until the user makes another.

import { iconButton } from "./widgets.js";

const root = document.documentElement;
const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

try {
  root.dataset.theme = localStorage.getItem("theme") ?? "";
} catch {} // Storage may be refused, here and below.

export function themeButton() {
  return iconButton("contrast", "Switch between light and dark", () => {
    const wanted = (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === systemTheme() ? "" : wanted;
    try {
      localStorage.setItem("theme", root.dataset.theme);
    } catch {}
  });
}
