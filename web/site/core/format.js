// Numbers, units and times as people read them.

export const NOTHING = "–";

const DECIMAL = { base: 1000, prefixes: ["", "k", "M", "G", "T", "P", "E"] };
const BINARY = { base: 1024, prefixes: ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"] };

/** Units that take prefixes: what one of them is in the base unit, and that unit's symbol. */
const SCALED = new Map([
  ["bytes", { ...BINARY, factor: 1, symbol: "B" }],
  ["b", { ...BINARY, factor: 1, symbol: "B" }],
  ["kb", { ...BINARY, factor: 1024, symbol: "B" }],
  ["mb", { ...BINARY, factor: 1024 ** 2, symbol: "B" }],
  ["gb", { ...DECIMAL, factor: 1e9, symbol: "B" }],
  ["bytes/sec", { ...DECIMAL, factor: 1, symbol: "B/s" }],
  ["mhz", { ...DECIMAL, factor: 1e6, symbol: "Hz" }],
  ["w", { ...DECIMAL, factor: 1, symbol: "W" }],
]);
const SECONDS = new Map([["s", 1], ["sec", 1], ["seconds", 1], ["ms", 1e-3], ["us", 1e-6],
  ["microseconds", 1e-6]]);
const SYMBOLS = new Map([["c", "°C"], ["celsius", "°C"], ["packets/sec", "pkt/s"]]);

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number} number */
export function plain(number) {
  const size = Math.abs(number);
  if (size >= 1e21 || (size && size < 1e-4)) return number.toExponential(1);
  return (size >= 1000 ? whole : threeDigits).format(number || 0);
}

/**
 * @param {number} number
 * @param {typeof DECIMAL} system
 * @returns {[string, string]}
 */
function withPrefix(number, { base, prefixes }) {
  let place = 0;
  for (; Math.abs(number) >= base - 0.5 && place < prefixes.length - 1; place++) number /= base;
  return [plain(number), prefixes[place]];
}

/**
 * @param {number} seconds
 * @returns {[string, string]}
 */
function splitSeconds(seconds) {
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
  const [size, symbol] = units.find(([least]) => Math.abs(seconds) >= least) ?? [1, "s"];
  return [plain(seconds / size), symbol];
}

/**
 * The figure and its unit apart, for where they are set in different type.
 * @param {Maybe | undefined} number
 * @param {string} [units] As a sender wrote them.
 * @returns {[string, string]}
 */
export function split(number, units = "") {
  if (typeof number !== "number" || !Number.isFinite(number)) return [NOTHING, ""];
  const key = units.trim().toLowerCase();
  const scaled = SCALED.get(key);
  if (scaled) {
    const [figure, prefix] = withPrefix(number * scaled.factor, scaled);
    return [figure, prefix + scaled.symbol];
  }
  const second = SECONDS.get(key);
  if (second) return splitSeconds(number * second);
  const symbol = SYMBOLS.get(key) ?? units.trim();
  if (key === "%") return [plain(Math.round(number * 10) / 10), symbol];
  return [Math.abs(number) < 1e5 ? plain(number) : withPrefix(number, DECIMAL).join(""), symbol];
}

/** @param {Maybe | undefined} number @param {string} [units] */
export function quantity(number, units) {
  const [figure, symbol] = split(number, units);
  return symbol && symbol !== "%" ? `${figure} ${symbol}` : figure + symbol;
}

/** @param {string} units */
export const isBinary = (units) => SCALED.get(units.trim().toLowerCase())?.base === BINARY.base;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Maybe | undefined} seconds */
export function duration(seconds) {
  if (typeof seconds !== "number") return NOTHING;
  if (seconds < 10) return quantity(Number(Math.max(seconds, 0).toPrecision(2)), "s");
  const total = Math.round(seconds);
  const parts = /** @type {const} */ ([
    [Math.floor(total / 86400), "d"], [Math.floor(total / 3600) % 24, "h"],
    [Math.floor(total / 60) % 60, "min"], [total % 60, "s"],
  ]);
  const first = parts.findIndex(([count]) => count);
  return parts.slice(first, first + 2).filter(([count]) => count).flat().join(" ");
}

/** @param {number} seconds */
export const ago = (seconds) => (seconds < 2 ? "just now" : `${duration(Math.round(seconds))} ago`);

/** @param {Intl.DateTimeFormatOptions} options */
function timeFormat(options) {
  const format = new Intl.DateTimeFormat("en-GB", { hourCycle: "h23", ...options });
  return (/** @type {number} */ time) => format.format(time * 1000);
}

export const clock = timeFormat({ timeStyle: "medium" });
export const minute = timeFormat({ timeStyle: "short" });
export const day = timeFormat({ day: "numeric", month: "short" });
export const month = timeFormat({ month: "short", year: "numeric" });
const date = timeFormat({ dateStyle: "medium" });

/**
 * The time of day, and the date unless it is today's.
 * @param {number} time
 */
export function moment(time) {
  return date(time) === date(Date.now() / 1000) ? clock(time) : `${date(time)}, ${minute(time)}`;
}

/** Puts node2 before node10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
