// The figures that a grid, a cluster and a host all show: CPU, load, memory and network.

import { counted, quantity, split } from "../core/format.js";
import { stat } from "./widgets.js";

/** @typedef {(metric: string) => number} Reader Gives NaN for a metric that is missing. */

/** @param {Reader} read */
export function memoryUsed(read) {
  const reclaimable = (read("mem_cached") || 0) + (read("mem_buffers") || 0);
  return Math.max(read("mem_total") - read("mem_free") - reclaimable, 0);
}

/**
 * Totals over several members, but for cpu_idle the mean over their CPUs.
 * @param {Member[]} members
 * @returns {Reader}
 */
export function readSums(members) {
  /** @param {Member} member @param {string} name */
  const sumOf = (member, name) => member.sums.find(({ metric }) => metric === name);
  /** @param {number[]} numbers */
  const total = (numbers) => (numbers.length ? numbers.reduce((a, b) => a + b) : NaN);
  return (name) => {
    const parts = members.flatMap((member) => {
      const sum = sumOf(member, name);
      return sum ? [{ ...sum, cpus: Math.max(sumOf(member, "cpu_num")?.sum ?? 0, sum.hosts) }] : [];
    });
    if (name !== "cpu_idle") return total(parts.map(({ sum }) => sum ?? NaN));
    return total(parts.map(({ mean, cpus }) => (mean ?? NaN) * cpus)) /
      total(parts.map(({ cpus }) => cpus));
  };
}

/** @param {Reader} read */
export function vitals(read) {
  const [busy, cpus, load] = [100 - read("cpu_idle"), read("cpu_num"), read("load_one")];
  const [used, memory] = [memoryUsed(read), read("mem_total")];
  const [received, sent] = [read("bytes_in"), read("bytes_out")];
  return [
    stat("CPU", split(busy, "%"),
      { note: cpus > 0 && `of ${counted(cpus, "CPU")}`, share: busy / 100 }),
    stat("Load", split(load),
      { note: load / cpus >= 0 && `${(load / cpus).toFixed(2)} per CPU`, share: load / cpus }),
    stat("Memory", split(used, "KB"),
      { note: memory > 0 && `of ${quantity(memory, "KB")}`, share: used / memory }),
    stat("Network in", split(received, "bytes/sec"),
      { note: sent >= 0 && `${quantity(sent, "bytes/sec")} out` }),
  ];
}
