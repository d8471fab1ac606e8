import assert from "node:assert/strict";
import test from "node:test";

import { beside, byName, duration, quantity } from "../../web/site/core/format.js";

test("quantities take the prefix that suits their units", () => {
  for (const [number, units, text] of [
    [16777216, "KB", "16 GiB"], [1250000, "bytes/sec", "1.25 MB/s"], [2400, "MHz", "2.4 GHz"],
    [1500, "GB", "1.5 TB"], [0.000042, "s", "42 µs"], [1500, "ms", "1.5 s"],
    [99.96, "%", "100%"], [999.9, "W", "1 kW"], [-2048, "bytes", "-2 KiB"], [0, " ", "0"],
    [2500000, "queries", "2.5M queries"], [3, "constructor", "3 constructor"],
    [61.25, "C", "61.3 °C"], [null, "KB", "–"], [NaN, "%", "–"], [Infinity, "", "–"],
  ]) assert.equal(quantity(number, units), text);
});

test("bits are not bytes", () => {
  assert.deepEqual(["Mb", "Mbps", "Mbit/s", "MB", "MB/s", "mb"].map((unit) => quantity(940, unit)),
    ["940 Mbit", "940 Mbit/s", "940 Mbit/s", "940 MiB", "986 MB/s", "940 mb"]);
});

test("a value has the digits that tell it from a limit", () => {
  assert.deepEqual([85.04, 84.9996, 85, 91.234, 12345.6].map((value) => beside(value, [85])),
    ["85.04", "84.9996", "85", "91.2", "12,346"]);
});

test("durations have two parts at most", () => {
  assert.deepEqual([0.0123, 9.44, 59.6, 3725, 90000, null].map(duration),
    ["12 ms", "9.4 s", "1 min", "1 h 2 min", "1 d 1 h", "–"]);
});

test("names sort by their numbers", () => {
  assert.deepEqual(["n10", "n2", "N1"].sort(byName), ["N1", "n2", "n10"]);
});
