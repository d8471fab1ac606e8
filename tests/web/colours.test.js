// The themes as colour-blind people see them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

/** On linear RGB, at full severity, after Machado, Oliveira and Fernandes (2009). */
const VISIONS = {
  "full colour": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
  protanopia: [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
  deuteranopia: [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
  tritanopia: [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
};
const TO_XYZ_OVER_WHITE = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]];

/** In CIELAB, where about 2 is the least that can be noticed. */
const CLEARLY_APART = 15;

const numbered = (name, first, count) =>
  Array.from({ length: count }, (_, place) => `${name}-${first + place}`);
const HEAT = numbered("heat", 0, 10);
const SHOWN_TOGETHER = [
  [...numbered("series", 1, 8), "surface"],
  ["succeeded", "running", "retried", "failed", "surface"],
  ...HEAT.map((shade) => [shade, "down", "alert"]),
];

const times = (matrix, vector) =>
  matrix.map((row) => row.reduce((sum, factor, place) => sum + factor * vector[place], 0));

function seen(hex, vision) {
  const linear = hex.match(/\w\w/g).map((digits) => parseInt(digits, 16) / 255)
    .map((part) => (part > 0.04045 ? ((part + 0.055) / 1.055) ** 2.4 : part / 12.92));
  const light = times(vision, linear).map((part) => Math.min(Math.max(part, 0), 1));
  const [x, y, z] = times(TO_XYZ_OVER_WHITE, light)
    .map((part) => (part > 0.008856 ? Math.cbrt(part) : 7.787 * part + 16 / 116));
  return [116 * y - 16, 500 * (x - y), 200 * (y - z)];
}

const distance = (one, other) => Math.hypot(...one.map((part, place) => part - other[place]));
const sheet = readFileSync(new URL("../../web/site/style/theme.css", import.meta.url), "utf8");
const [light, dark] = sheet.split('[data-theme="dark"]');

for (const [theme, rules] of Object.entries({ light, dark })) {
  for (const [name, vision] of Object.entries(VISIONS)) {
    const colour = (property) => seen(rules.match(`--${property}: (#\\w{6});`)[1], vision);

    test(`${theme}, in ${name}: colours that are shown together differ`, () => {
      const alike = SHOWN_TOGETHER.flatMap((names) => names.flatMap((one, place) => names
        .slice(0, place).filter((other) => distance(colour(one), colour(other)) < CLEARLY_APART)
        .map((other) => `${other} and ${one}`)));
      assert.deepEqual(alike, []);
    });

    test(`${theme}, in ${name}: heat is in the order of lightness`, () => {
      const lightness = HEAT.map((shade) => colour(shade)[0] * (theme === "dark" ? 1 : -1));
      assert.deepEqual(lightness, [...lightness].sort((a, b) => a - b));
    });
  }
}
