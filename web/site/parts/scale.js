// From values to the colours of the heat scale, and the key that explains them.

import { el } from "../core/dom.js";
import { quantity } from "../core/format.js";
import { heat, HEAT_STEPS } from "../core/theme.js";

export class Scale {
  #shades = Array.from({ length: HEAT_STEPS }, (_, step) => heat(step));

  /** @param {number} low @param {number} high @param {string} units */
  constructor(low, high, units) {
    this.low = low;
    this.high = high;
    this.units = units;
  }

  /**
   * From zero, unless the values all lie far from it, as temperatures do.
   * @param {number[]} values NaN is left out.
   * @param {string} units
   */
  static fit(values, units) {
    const known = values.filter(Number.isFinite);
    const low = known.reduce((a, b) => Math.min(a, b), Infinity);
    const high = known.reduce((a, b) => Math.max(a, b), -Infinity);
    if (units === "%" && !(low < 0 || high > 100)) return new Scale(0, 100, units);
    if (units === "%" && low >= 0) return new Scale(0, high, units);
    const isFar = low < high && (low < 0 || low > high / 4);
    return isFar ? new Scale(low, high, units) : new Scale(0, high > 0 ? high : 1, units);
  }

  /** @param {number} value */
  shade(value) {
    const share = (value - this.low) / (this.high - this.low);
    return this.#shades[Math.min(Math.max(Math.floor(share * HEAT_STEPS) || 0, 0), HEAT_STEPS - 1)];
  }

  /** @param {number} value */
  style(value) {
    const { fill, ink } = this.shade(value);
    return `background: ${fill}; color: ${ink}`;
  }

  key() {
    return el("span", "scale", quantity(this.low, this.units),
      el("span", {}, this.#shades.map(({ fill }) => el("i", { style: `background: ${fill}` }))),
      quantity(this.high, this.units));
  }
}
