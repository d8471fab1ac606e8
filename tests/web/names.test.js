import assert from "node:assert/strict";
import test from "node:test";

import { shortNames } from "../../web/site/core/names.js";

const shortened = (names, room) => names.map(shortNames(names, room));

test("a name keeps the part that differs", () => {
  for (const [names, expected] of [
    [["n1", "n2.lab"], ["n1", "n2.lab"]],
    [["compute-001", "compute-002"], ["comp…001", "comp…002"]],
    [["compute-node-27.hpc.example.edu", "compute-node-28.hpc.example.edu"],
      ["…node-27", "…node-28"]],
    [["r01-compute", "r02-compute"], ["…01-com…", "…02-com…"]],
    [["login.east.example", "login.west.example"], ["…east.e…", "…west.e…"]],
  ]) assert.deepEqual(shortened(names, 8), expected);
});

test("names that differ are never shown alike", () => {
  let seed = 1;
  const pick = (...words) => words[(seed = seed * 48271 % 2147483647) % words.length];
  for (let round = 0; round < 300; round++) {
    const names = [...new Set(Array.from({ length: 12 }, () =>
      pick("compute", "computer", "r1", "r11", "") + pick("-", ".", "") + pick("node", "1", "gpu") +
      pick("1", "11", "-1", "") + pick("", ".a.example", ".b.example")))];
    assert.equal(new Set(shortened(names, pick(3, 6, 9))).size, names.length, String(names));
  }
});
