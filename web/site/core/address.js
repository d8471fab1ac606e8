// All state that is worth sharing lives in the query string, under ganglia-web's names where it
// has one. The path never changes, so the pages work under any prefix.

export const address = () => new URLSearchParams(location.search);

/**
 * @param {Query} changes Null or "" removes a parameter.
 * @param {URLSearchParams} [parameters]
 */
export function queryString(changes, parameters = new URLSearchParams()) {
  for (const [name, value] of Object.entries(changes)) {
    parameters.delete(name);
    for (const one of [value ?? ""].flat()) {
      if (one !== "") parameters.append(name, String(one));
    }
  }
  return `?${parameters}`;
}

/**
 * This page, with some parameters changed.
 * @param {Query} changes
 */
export const here = (changes) => queryString(changes, address());

/**
 * Another page, over the same range of time unless it names its own.
 * @param {Query} parameters
 */
export function linkTo(parameters) {
  const now = address();
  return queryString({ r: now.get("r"), cs: now.get("cs"), ce: now.get("ce"), ...parameters });
}

/** @param {string | null | undefined} cluster @param {string} host */
export const hostLink = (cluster, host) => linkTo({ c: cluster, h: host });

/** @param {number} job @param {number} [task] */
export const jobLink = (job, task) => queryString({ job, task });

/**
 * @param {string} link
 * @param {{replace?: boolean}} [options] Replace, for a step too small to go back to.
 */
export function go(link, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  dispatchEvent(new PopStateEvent("popstate"));
}
