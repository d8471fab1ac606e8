import assert from "node:assert/strict";
import test from "node:test";

import { parseTime } from "../../web/site/core/when.js";

process.env.TZ = "America/Los_Angeles";
const NOW = Date.parse("2026-03-09T12:00:00-07:00") / 1000;

test("times are those of the browser's zone", () => {
  for (const [text, time] of Object.entries({
    "2026-12-28": "2026-12-28T00:00-08:00", "2026-07": "2026-07-01T00:00-07:00",
    "2026-07-04 9:30": "2026-07-04T09:30-07:00", "12/28/2026 16:00": "2026-12-28T16:00-08:00",
    "2026-12-28T01:02:03Z": "2026-12-28T01:02:03Z", "2026-12-28T01:00 02:00": "2026-12-27T23:00Z",
    "yesterday": "2026-03-08T00:00-08:00", "Today": "2026-03-09T00:00-07:00",
    "08:15": "2026-03-09T08:15-07:00",
  })) assert.equal(parseTime(text, NOW), Date.parse(time) / 1000, text);
});

test("times before now", () => {
  for (const text of ["-2h", "-2 hours", "now-2hr", "2 hours ago", "-1h60m", "-7200", "-120min"]) {
    assert.equal(parseTime(text, NOW), NOW - 7200, text);
  }
});

test("what is no time", () => {
  for (const text of ["soon", "-", "-2x", "2026-02-30", "28/12/2026", "-5ms", ""]) {
    assert.equal(parseTime(text, NOW), NaN, text);
  }
});
