// The kinds of device, by the labels and families of their metrics.

/** @typedef {{title: string, noun: string, has: (metric: MetricFacts) => boolean}} Kind */

/** @type {Kind[]} */
export const KINDS = [
  { title: "GPUs", noun: "GPU", has: ({ labels }) => "gpu" in labels },
  { title: "Disks", noun: "disk", has: ({ family }) => family.startsWith("disk_") },
  { title: "File systems", noun: "file system", has: ({ family }) => family.startsWith("fs_") },
  { title: "Links", noun: "link", has: ({ family }) => /^(net|ib|infiniband)_/.test(family) },
  { title: "Other devices", noun: "device", has: () => true },
];

/** @param {MetricFacts} metric */
export const kindOf = (metric) => /** @type {Kind} */ (KINDS.find(({ has }) => has(metric)));

/** What a selector would not read as itself stands for any letter. @param {string} family */
export const selectorOf = (family) => family.replace(/[*[\]\\{}()]/g, "?");
