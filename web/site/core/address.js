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
 * Another page, in the same theme, and over the same range of time unless it names its own.
 * @param {Query} parameters
 */
export function linkTo(parameters) {
  const now = address();
  const kept = ["r", "cs", "ce", "theme"].map((name) => [name, now.get(name)]);
  return queryString({ ...Object.fromEntries(kept), ...parameters });
}

/** @param {string | null | undefined} cluster @param {string} host */
export const hostLink = (cluster, host) => linkTo({ c: cluster, h: host });

/**
 * @param {string} link
 * @param {{replace?: boolean}} [options] Replace, for a step too small to go back to.
 */
export function go(link, { replace = false } = {}) {
  const parameters = new URLSearchParams(link);
  const themed = queryString({ theme: parameters.get("theme") ?? address().get("theme") },
    parameters);
  notePosition();
  if (replace) history.replaceState(history.state, "", themed);
  else history.pushState(null, "", themed);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** For Back, and for a reload. A browser would scroll before the page has its height. */
export const notePosition = () => history.replaceState({ scrollY }, "");
