// Small helpers for elements and canvases. Text only ever enters the page as a text node.

export const byId = (id) => document.getElementById(id);

/** A new element. Children that are strings stay text. */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Leaves equal text alone, so that a selection in it survives. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const keysOfItems = new WeakMap();

/** Give a list one item for each key, in order. Items are kept, and the one with the focus is never moved. */
export function syncList(list, keys, makeItem, fillItem) {
  const items = new Map(Array.from(list.children, (item) => [keysOfItems.get(item), item]));
  const wanted = new Set(keys);
  for (const [key, item] of items) if (!wanted.has(key)) item.remove();
  let next = list.firstElementChild;
  for (const key of keys) {
    const item = items.get(key) ?? makeItem(key);
    keysOfItems.set(item, key);
    if (item === next || item.contains(document.activeElement)) next = item.nextElementSibling;
    else list.insertBefore(item, next);
    fillItem(item, key);
  }
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
export const setPressed = (button, pressed) => button.setAttribute("aria-pressed", pressed);
export const isTyping = (event) => event.target.matches("input:not([type=checkbox], [type=range])");
export const isShortcut = (event) => event.ctrlKey || event.metaKey || event.altKey;

/** A cleared context that draws in CSS pixels, and its size in them. */
export function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
export const formatCount = (value) => Math.round(value).toLocaleString("en");
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
export const inWords = (name) => name.replaceAll("_", " ");
export const formatTime = (utcMs) => new Date(utcMs).toLocaleTimeString("en-GB");
