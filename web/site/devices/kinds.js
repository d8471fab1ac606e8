// The kinds of device, by the labels and families of their metrics.

/** @typedef {{title: string, noun: string, has: (metric: MetricFacts) => boolean}} Kind */

/** @type {Kind[]} */
export const KINDS = [
  { title: "GPUs", noun: "GPU", has: ({ labels }) => "gpu" in labels },
  { title: "Disks", noun: "disk", has: ({ family }) => family.startsWith("disk_") },
  { title: "File systems", noun: "file system", has: ({ family }) => family.startsWith("fs_") },
  { title: "NFS and Lustre", noun: "mount", has: ({ family }) => /^(nfs|lustre)_/.test(family) },
  { title: "Links", noun: "link", has: ({ family }) => family.startsWith("net_") },
  { title: "InfiniBand", noun: "port", has: ({ family }) => family.startsWith("ib_") },
  { title: "Other devices", noun: "device", has: () => true },
];

/** @param {MetricFacts} metric */
export const kindOf = (metric) => /** @type {Kind} */ (KINDS.find(({ has }) => has(metric)));

/** What a selector would not read as itself stands for any letter. @param {string} family */
export const selectorOf = (family) => family.replace(/[*[\]\\{}()]/g, "?");
