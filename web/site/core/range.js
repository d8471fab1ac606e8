// The span of time that charts show: `r` for one that ends now, or `cs` and `ce` for a fixed one.

import { address, go, here } from "./address.js";

/** By the names in the address: the label, and the seconds. */
export const RANGES = new Map(/** @type {[string, [string, number]][]} */ ([
  ["1m", ["1m", 60]],
  ["5m", ["5m", 300]],
  ["15m", ["15m", 900]],
  ["hour", ["1h", 3600]],
  ["2hr", ["2h", 7200]],
  ["4hr", ["4h", 14400]],
  ["day", ["1d", 86400]],
  ["week", ["1w", 604800]],
  ["month", ["4w", 2419200]],
  ["year", ["1y", 31449600]],
]));
const DEFAULT_RANGE = "15m";
const SHORTEST_ZOOM = 10;
const UNIT_SECONDS = { sec: 1, min: 60, hour: 3600, day: 86400, week: 604800, month: 2419200,
  year: 31449600 };

/**
 * Seconds since the epoch, a date, "now" or "-2 hours"; NaN for anything else.
 * @param {string} text
 * @param {number} now
 */
function parseTime(text, now) {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  const [, count, unit] = /^-(\d+) *(sec|min|hour|day|week|month|year)/.exec(text) ?? [];
  if (unit) return now - Number(count) * UNIT_SECONDS[/** @type {"sec"} */ (unit)];
  return text === "now" ? now : Date.parse(text) / 1000;
}

/** @typedef {{name: string | null, start: number, end: number, query: Query}} Span */

/**
 * @param {number} now By the server's clock.
 * @returns {Span} `name` is null for a fixed span.
 */
export function currentSpan(now) {
  const parameters = address();
  const start = Math.floor(parseTime(parameters.get("cs") ?? "", now));
  const end = Math.ceil(parseTime(parameters.get("ce") || "now", now));
  if (start < end) return { name: null, start, end, query: { start, end } };

  const asked = parameters.get("r") ?? "";
  const name = RANGES.has(asked) ? asked : DEFAULT_RANGE;
  const seconds = RANGES.get(name)?.[1] ?? 0;
  return { name, start: now - seconds, end: now, query: { range: seconds } };
}

/** @param {number} start @param {number} end */
export function zoomTo(start, end) {
  go(here({ cs: Math.floor(start), ce: Math.ceil(Math.max(end, start + SHORTEST_ZOOM)) }));
}

export const zoomOutLink = () => here({ cs: null, ce: null });
