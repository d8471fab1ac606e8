// Building and updating elements. Text only ever becomes text nodes, never markup.

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === null || child === undefined || child === false) return [];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number | boolean | null | undefined>} [attributes]
 *   A string is the class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value || value === 0) setAttribute(element, name, value === true ? "" : String(value));
  }
  element.append(...flatten(children));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  // The content security policy forbids the attribute, and allows the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * Makes the children of `parent` look like `children`, keeping the elements that are there, and
 * with them focus, selection and hover. So `children` must not have listeners of their own.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const wanted = flatten(children).map((one) => (one instanceof Node ? one : new Text(one)));
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, place) => {
    const old = present[place];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof HTMLElement && old.nodeName === node.nodeName) {
      patch(old, /** @type {HTMLElement} */ (node));
    } else old.replaceWith(node);
  });
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} wanted
 */
function patch(old, wanted) {
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  update(old, [...wanted.childNodes]);
}

/**
 * For children that have a life of their own: those that stay are not touched.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  [...parent.children].filter((child) => !wanted.has(child)).forEach((child) => child.remove());
  children.forEach((child, place) => {
    const there = parent.children.item(place);
    if (there !== child) parent.insertBefore(child, there);
  });
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Sizes a canvas for the screen's density and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Calls `redraw` when the element's width changes, until it leaves the page.
 * @param {HTMLElement} element
 * @param {() => void} redraw
 */
export function onResize(element, redraw) {
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) observer.disconnect();
    else if (width !== element.clientWidth) requestAnimationFrame(redraw);
    width = element.clientWidth;
  });
  observer.observe(element);
}
