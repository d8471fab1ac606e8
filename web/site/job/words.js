// How a job's attempts are named and described.

import { address } from "../core/address.js";
import { duration, plain, quantity, split } from "../core/format.js";

export function chosenTask() {
  const text = address().get("task") ?? "";
  return /^\d+$/.test(text) ? Number(text) : null;
}

/** What the dispatcher starts for such a job. A farm's own tasks run inside. @param {Job} job */
export const unitOf = (job) => (job.kind === "gang" || job.kind === "farm" ? "rank" : "task");

/** @param {Job} job @param {{task: number, rank?: number}} attempt */
export const nameOf = (job, { task, rank }) =>
  (unitOf(job) === "rank" ? `Rank ${rank ?? task}` : `Task ${task}`);

/** @param {Attempt} attempt */
export const nodesOf = (attempt) => attempt.nodes ?? [attempt.node];

/** @param {Attempt} attempt */
export const ending = ({ outcome, detail }) => (detail ? `${outcome}; ${detail}` : outcome);

/**
 * "" for one that was not measured.
 * @param {Attempt} attempt
 */
export function used({ cpu_seconds: cpu, peak_memory: memory, gpu_seconds: gpu,
  peak_gpu_memory: gpuMemory }) {
  return [cpu !== null && `${duration(cpu)} of CPU`,
    memory !== null && `up to ${quantity(memory, "bytes")} of memory`,
    typeof gpu === "number" && `${duration(gpu)} of GPU`,
    gpuMemory && `up to ${quantity(gpuMemory, "bytes")} of its memory`].filter(Boolean).join(", ");
}

/** With its unit. A farm's tasks may take nanoseconds. @param {Maybe | undefined} seconds */
export const taskTime = (seconds) =>
  (seconds && seconds < 1e-6 ? [plain(seconds * 1e9), "ns"] : split(seconds, "s"));

/** What each task asked for, or null. @param {JobDetails} job */
export function askedOf(job) {
  const gpus = job.gpus ?? Number(job.resources?.find((one) => one.startsWith("gpu="))?.slice(4));
  return {
    seconds: job.time_limit,
    cores: job.auto && job.cpus === 1 ? null : job.cpus,
    memory: job.memory || null,
    gpu: gpus || null,
  };
}
