// The span of time that charts show: `r` for one that ends now, or `cs` and `ce` for a fixed one.

import { address, go, here } from "./address.js";
import { Refusal } from "./api.js";
import { parseTime } from "./when.js";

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

/** @param {string} name Of a parameter. @param {number} now */
function timeIn(name, now) {
  const text = address().get(name) || "now";
  const time = parseTime(text, now);
  if (time >= 0) return time;
  throw new Refusal(400, `${name}: "${text}" is no time. Try -2h, yesterday or 2030-01-31 12:00.`);
}

/** @typedef {{name: string | null, start: number, end: number, query: Query}} Span */

/**
 * @param {number} now By the server's clock.
 * @param {string} [usual] The range, unless the address has one.
 * @returns {Span} `name` is null for a fixed span.
 */
export function currentSpan(now, usual = DEFAULT_RANGE) {
  const parameters = address();
  const asked = parameters.get("r") ?? "";
  const name = RANGES.has(asked) ? asked : usual;
  const seconds = RANGES.get(name)?.[1] ?? 0;
  if (!parameters.get("cs") && !parameters.get("ce")) {
    return { name, start: now - seconds, end: now, query: { range: seconds } };
  }

  const end = Math.ceil(timeIn("ce", now));
  const start = parameters.get("cs") ? Math.floor(timeIn("cs", now)) : end - seconds;
  if (start >= end) throw new Refusal(400, "The range is empty: cs must be before ce.");
  return { name: null, start, end, query: { start, end } };
}

/** @param {number} start @param {number} end */
export function zoomTo(start, end) {
  go(here({ cs: Math.floor(start), ce: Math.ceil(Math.max(end, start + SHORTEST_ZOOM)) }));
}

export const zoomOutLink = () => here({ cs: null, ce: null });
