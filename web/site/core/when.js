// Times as people write them in an address. lib/base/when.c reads the same, in the server's zone.

const DAY = 86400;

/** ganglia-web's month and year are whole weeks. */
const SECONDS = new Map(Object.entries({
  s: 1, sec: 1, second: 1, m: 60, min: 60, minute: 60, h: 3600, hr: 3600, hour: 3600, d: DAY,
  day: DAY, w: 7 * DAY, week: 7 * DAY, month: 28 * DAY, year: 364 * DAY,
}));

/** Of "2h", "1h30m", "3 days" or "week"; else NaN. @param {string} text */
function parseLength(text) {
  if (/^\d+$/.test(text)) return Number(text);
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)? *([a-z]+) */gy)];
  if (!text || parts.map(([part]) => part).join("") !== text) return NaN;
  return parts.reduce((total, [, count = 1, unit]) => total + Number(count) *
    (SECONDS.get(unit) ?? (unit.length > 2 && SECONDS.get(unit.replace(/s$/, "")) || NaN)), 0);
}

/** A day, a time of day or both, in the browser's zone. @param {string} text @param {Date} today */
function parseLocal(text, today) {
  const [, date, time] = /^(.*?)(?:(?:^|[ t])(\d\d?:[0-5]\d(?::[0-5]\d)?))?$/.exec(text) ?? [];
  const iso = /^(\d{4})-(\d\d?)(?:-(\d\d?))?$/.exec(date ?? "");
  const american = /^(\d\d?)\/(\d\d?)\/(\d{4})$/.exec(date ?? "");
  const back = ["today", "yesterday"].indexOf(date || (time && "today"));
  if (back < 0 && !iso && !american) return NaN;
  const [year, month, day] = iso ? [iso[1], iso[2], iso[3] ?? 1].map(Number)
    : american ? [american[3], american[1], american[2]].map(Number)
      : [today.getFullYear(), today.getMonth() + 1, today.getDate() - back];
  const [hours = 0, minutes = 0, seconds = 0] = time?.split(":").map(Number) ?? [];
  const moment = new Date(year, month - 1, day, hours, minutes, seconds);
  return back >= 0 || moment.getMonth() === month - 1 ? moment.getTime() / 1000 : NaN;
}

/**
 * Seconds since the epoch, or NaN.
 * @param {string} written
 * @param {number} now
 */
export function parseTime(written, now) {
  const text = written.trim().toLowerCase();
  if (text === "now") return now;
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  // A plus sign that was typed into an address arrives as a space.
  if (/t[\d:.]+(z|[-+ ]\d\d:?\d\d)$/.test(text)) {
    return Date.parse(text.toUpperCase().replace(" ", "+")) / 1000;
  }
  const local = parseLocal(text, new Date(now * 1000));
  return Number.isNaN(local) ? now - parseLength(text.replace(/^(now *)?- *| ago$/g, "")) : local;
}
