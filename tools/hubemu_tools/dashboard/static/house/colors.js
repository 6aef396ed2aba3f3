// Between a light's hue and saturation, and the browser's colour picker.

export function toHex({ h, s }) {
  const channel = (n) => {
    const k = (n + h / 60) % 6;
    const level = 1 - (s / 100) * Math.max(0, Math.min(k, 4 - k, 1));
    return Math.round(level * 255)
      .toString(16)
      .padStart(2, "0");
  };
  return `#${channel(5)}${channel(3)}${channel(1)}`;
}

export function fromHex(hex) {
  const [r, g, b] = hex
    .slice(1)
    .match(/../g)
    .map((pair) => parseInt(pair, 16));
  const most = Math.max(r, g, b);
  const range = most - Math.min(r, g, b);
  if (!range) return { h: 0, s: 0 };
  const sixths =
    most === r ? (g - b) / range : most === g ? 2 + (b - r) / range : 4 + (r - g) / range;
  return { h: Math.round((sixths * 60 + 360) % 360), s: Math.round((range / most) * 100) };
}
