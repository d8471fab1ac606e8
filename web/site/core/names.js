// Names that fit their room, and still differ.

/** @param {string[]} items */
function tally(items) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** Words and numbers, each with the separators that follow it. @param {string} name */
const wordsOf = (name) => [...name.match(/(\d+|[^\d._ -]+|^)[._ -]*/gu) ?? []];

/**
 * Shortens first the words that most names have.
 * @param {string} name
 * @param {number} room
 * @param {Map<string, number>} counts
 */
function abbreviate(name, room, counts) {
  const words = wordsOf(name);
  /** @param {number} place */
  const commonness = (place) =>
    (counts.get(words[place]) ?? 0) - (/^\d/.test(words[place]) ? 0.5 : 0);
  const order = [...words.keys()].sort((a, b) => commonness(b) - commonness(a) || a - b);
  const joined = () => words.join("").replace(/…+/g, "…");
  for (const place of order.slice(0, -1)) {
    const excess = joined().length - room;
    if (excess <= 0) break;
    const kept = /^\d/.test(words[place]) ? 0 : Math.max(words[place].length - excess - 1, 0);
    words[place] = `${[...words[place]].slice(0, kept).join("")}…`;
  }
  return joined();
}

/**
 * Takes each new form unless another name would then look the same.
 * @param {string[]} names
 * @param {(name: string) => string} shorten
 */
function ifDistinct(names, shorten) {
  const short = names.map(shorten);
  const counts = tally(short);
  return short.map((name, place) => (counts.get(name) === 1 ? name : names[place]));
}

/**
 * @param {string[]} all
 * @param {number} room In letters. A name may stay longer, where nothing shorter tells it apart.
 * @returns {(name: string) => string}
 */
export function shortNames(all, room) {
  const names = [...new Set(all)];
  const bare = ifDistinct(names, (name) => (
    name.length > room && !/^[\d.]+$/.test(name) ? name.replace(/(?<=.)\..*/, "") : name));
  const counts = tally(bare.flatMap((name) => [...new Set(wordsOf(name))]));
  const short = ifDistinct(bare, (name) => abbreviate(name, room, counts));
  const byName = new Map(names.map((name, place) => [name, short[place]]));
  return (name) => byName.get(name) ?? name;
}

/**
 * The names that hosts of different clusters share.
 * @param {{name: string, cluster: string}[]} hosts
 */
export function namesakes(hosts) {
  const clusterOf = new Map(hosts.map(({ name, cluster }) => [name, cluster]));
  return new Set(hosts.filter(({ name, cluster }) => clusterOf.get(name) !== cluster)
    .map(({ name }) => name));
}
