import assert from "node:assert/strict";
import test from "node:test";

import { asPercent, edges, totals } from "../../web/site/parts/stack.js";

const layer = (values, units = "W") => ({ values, units, stacked: true });

test("a gap in one layer leaves the others standing", () => {
  assert.deepEqual(edges([layer([1, null, null]), layer([2, 2, null]), layer([null, 4, null])]),
    [[1, 0, null], [3, 2, null], [3, 6, null]]);
});

test("each unit has its own stack, and a line is in none", () => {
  const curves = [layer([1]), layer([50], "%"), { ...layer([7]), stacked: false }, layer([3])];
  assert.deepEqual(edges(curves), [[1], [50], [7], [4]]);
  assert.deepEqual([...totals(curves)], [["W", [4]], ["%", [50]]]);
});

test("shares", () => {
  assert.deepEqual(asPercent([layer([1, 0, null]), layer([3, 0, 2])]).map(({ values }) => values),
    [[25, null, null], [75, null, 100]]);
});
