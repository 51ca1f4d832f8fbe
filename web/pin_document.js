// The pins' JSON, in the format that fcvg/pin_file.py reads, and the geometry of a pin.
const VERSION = 1;
const RADIUS = 0.06;

const isPoint = (value) => Array.isArray(value) && value.length === 2 && value.every(Number.isFinite);
const isPin = (pin) => isPoint(pin?.from) && isPoint(pin.to) && isPoint(pin.via ?? pin.to);

/** The document, or null for text that the editor must not overwrite. */
export function parse(text) {
  if (!text.trim()) return { version: VERSION, pins: [] };
  try {
    const found = JSON.parse(text);
    const sized = found.size === undefined || isPoint(found.size);
    return found.version === VERSION && sized && found.pins.every(isPin) ? found : null;
  } catch {
    return null;
  }
}

/** One pin to a line. */
export function format({ pins, ...header }) {
  const rounded = (key, value) => (typeof value === "number" ? Math.round(value * 10) / 10 : value);
  const lines = pins.map((pin) => `\n  ${JSON.stringify(pin, rounded)}`);
  return `${JSON.stringify(header).slice(0, -1)},"pins":[${lines.join(",")}\n]}`;
}

export const mix = (a, b, t) => a.map((value, axis) => value + (b[axis] - value) * t);
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const radiusOf = (pin, size) => pin.radius ?? RADIUS * Math.hypot(...size);
export const viaOf = (pin) => pin.via ?? mix(pin.from, pin.to, 0.5);

export function pointAt(pin, t) {
  const middle = mix(pin.from, pin.to, 0.5);
  const bow = 4 * t * (1 - t);
  return mix(pin.from, pin.to, t).map((value, axis) => value + bow * (viaOf(pin)[axis] - middle[axis]));
}
