// The arithmetic of stacked curves. Each unit has a stack of its own.

/** @typedef {{units: string, stacked: boolean, values: Maybe[]}} Layer */

/** @param {Layer} one @param {Layer} other */
export const shareStack = (one, other) =>
  one.stacked && other.stacked && one.units.trim() === other.units.trim();

/**
 * The sums of each stack, by its units. A sum is null where no layer is known.
 * @param {Layer[]} curves
 */
export function totals(curves) {
  /** @type {Map<string, Maybe[]>} */
  const sums = new Map();
  for (const { units, values } of curves.filter(({ stacked }) => stacked)) {
    const sofar = sums.get(units.trim()) ?? [];
    sums.set(units.trim(),
      values.map((value, i) => (value === null ? sofar[i] ?? null : (sofar[i] ?? 0) + value)));
  }
  return sums;
}

/**
 * The upper edge of each curve. A layer with a gap has no thickness there, so that those above it
 * still have something to stand on.
 * @param {Layer[]} curves
 */
export function edges(curves) {
  const sums = totals(curves);
  /** @type {Map<string, Maybe[]>} */
  const below = new Map();
  return curves.map(({ units, stacked, values }) => {
    if (!stacked) return values;
    const [sum, floor] = [sums.get(units.trim()), below.get(units.trim())];
    const edge = values.map((value, i) => (
      sum?.[i] === null ? null : (floor?.[i] ?? 0) + (value ?? 0)));
    below.set(units.trim(), edge);
    return edge;
  });
}

/**
 * Each value as its share of its stack.
 * @template {Layer} Curve
 * @param {Curve[]} curves
 * @returns {Curve[]}
 */
export function asPercent(curves) {
  const sums = totals(curves);
  return curves.map((curve) => {
    const sum = sums.get(curve.units.trim());
    return { ...curve, units: "%", values: curve.values.map((value, i) => (
      value === null || !sum?.[i] ? null : 100 * value / (sum[i] ?? 1))) };
  });
}
