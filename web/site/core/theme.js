// Light and dark. The colours are in style/theme.css; canvases read them from there.

const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const SERIES_COLORS = 8;
export const HEAT_STEPS = 10;

/** @type {Map<string, string>} */
const known = new Map();

export const theme = () => root.dataset.theme;

/** @param {string} name A custom property, without its dashes. */
export function color(name) {
  const value = known.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
  known.set(name, value);
  return value;
}

/** @param {number} place */
export const seriesColor = (place) => color(`series-${(place % SERIES_COLORS) + 1}`);

/**
 * Too many curves for the series colours go round the hues by the golden angle, so that neighbours
 * differ most, and through three lightnesses.
 * @param {number} place
 * @param {number} count
 */
export function curveColor(place, count) {
  if (count <= SERIES_COLORS) return seriesColor(place);
  const hue = (220 + 137.508 * place) * Math.PI / 180;
  const middle = (theme() === "dark" ? [145, 170, 120] : [125, 160, 95])[place % 3];
  return `#${[0, 1, 2].map((channel) => middle + 84 * Math.cos(hue - channel * 2 * Math.PI / 3))
    .map((level) => Math.round(level).toString(16).padStart(2, "0")).join("")}`;
}

/** @param {string} hex @param {number} opacity */
export function faded(hex, opacity) {
  return hex + Math.round(opacity * 255).toString(16).padStart(2, "0");
}

export const canvasFont = (weight = 400) => `${weight} 11px ${color("font")}`;

/**
 * A colour of the heat scale, which runs one way in lightness so that it reads without hue, and
 * an ink that can be read on it.
 * @param {number} step Below HEAT_STEPS.
 */
export function heat(step) {
  const fill = color(`heat-${step}`);
  const [red, green, blue] = [1, 3, 5]
    .map((at) => ((parseInt(fill.slice(at, at + 2), 16) / 255 + 0.055) / 1.055) ** 2.4);
  // At this luminance black and white have the same contrast, which is 4.58.
  const isLight = 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179;
  return { fill, ink: isLight ? "#000" : "#fff" };
}

/** @param {string | null} asked By the address; else the last choice, else the system's. */
export function applyTheme(asked) {
  const chosen = [asked, localStorage.getItem("vagus-theme")]
    .find((name) => name === "light" || name === "dark");
  const wanted = chosen ?? (systemIsDark.matches ? "dark" : "light");
  if (wanted !== theme()) known.clear();
  root.dataset.theme = wanted;
}

export function chooseOtherTheme() {
  const other = theme() === "dark" ? "light" : "dark";
  localStorage.setItem("vagus-theme", other);
  return other;
}
