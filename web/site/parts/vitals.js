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
 * Totals over several members, but the mean of what is a percentage.
 * @param {Member[]} members
 * @returns {Reader}
 */
export function readSums(members) {
  return (name) => {
    const sums = members.flatMap((member) => member.sums).filter(({ metric }) => metric === name);
    const total = sums.reduce((sofar, { sum }) => sofar + (sum ?? NaN), sums.length ? 0 : NaN);
    return name === "cpu_idle" ? total / sums.reduce((sofar, sum) => sofar + sum.hosts, 0) : total;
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
