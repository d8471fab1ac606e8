// For page.addInitScript.

/** Notes when the frame after a selector first matched was done. @param {string[]} selectors */
export function watch(selectors) {
  const afterPaint = (/** @type {(time: number) => void} */ resolve) =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  globalThis.milestones = Promise.all(selectors.map((selector) => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.querySelector(selector)) return;
      observer.disconnect();
      afterPaint(resolve);
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
  })));
}
