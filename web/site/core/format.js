// Numbers, units and times as people read them.

export const NOTHING = "–";

const DECIMAL = { base: 1000, prefixes: ["", "k", "M", "G", "T", "P", "E"] };
const BINARY = { base: 1024, prefixes: ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"] };

/** @typedef {typeof DECIMAL & {factor: number, symbol: string}} Scaled One, in its base unit. */

/** @type {Map<string, Scaled>} */
const SCALED = new Map([
  ["mhz", { ...DECIMAL, factor: 1e6, symbol: "Hz" }],
  ["w", { ...DECIMAL, factor: 1, symbol: "W" }],
]);
const DATA = /^(?:([kmgt])(i?))?(b|bits?|bytes?)(ps|\/s|\/sec)?$/i;

/**
 * For units that take prefixes.
 * @param {string} units
 * @returns {Scaled | undefined}
 */
function scaleOf(units) {
  const [, prefix = "", binary, noun, rate] = DATA.exec(units) ?? [];
  if (!noun) return SCALED.get(units.toLowerCase());
  const power = prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0;
  const each = rate ? "/s" : "";
  // People write "mb" for either, so it stays as it was sent.
  if (noun === "b" && rate !== "ps" && units === units.toLowerCase()) return undefined;
  if (/^b$|^[bB][iI]/.test(noun)) {
    return { ...DECIMAL, factor: (binary ? 1024 : 1000) ** power, symbol: `bit${each}` };
  }
  // Ganglia counts memory in KB and MB of 1024, and disks in GB of 1000.
  const counting = binary || power < 3 ? BINARY : DECIMAL;
  return { ...(rate ? DECIMAL : counting), factor: counting.base ** power, symbol: `B${each}` };
}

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
 * With as many digits as it takes to stand on its own side of each limit.
 * @param {number} number
 * @param {number[]} limits
 */
export function beside(number, limits) {
  const whollyShown = Math.floor(Math.log10(Math.abs(number) || 1)) + 1;
  for (let digits = Math.max(3, whollyShown); digits < 17; digits++) {
    const rounded = Number(number.toPrecision(digits));
    if (limits.every((limit) => Math.sign(rounded - limit) === Math.sign(number - limit))) {
      return rounded.toLocaleString("en", { maximumSignificantDigits: digits });
    }
  }
  return String(number);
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
  const scaled = scaleOf(units.trim());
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
export const isBinary = (units) => scaleOf(units.trim())?.base === BINARY.base;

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

/** A host that is only expected counts as heard in 1970. @param {HostFacts} host */
export const wasHeard = ({ reported }) => reported > 365 * 86400;

/** Puts node2 before node10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
