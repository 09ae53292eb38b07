// Refreshes the page in place. A reload would reset the keyboard focus, a screen reader's position
// and the text in the search field.
"use strict";

const refreshMillis = 1000 * Number(document.currentScript?.dataset.refreshSeconds);

/**
 * Makes `current` equal to `next`, and keeps every node that has the same type in both.
 * @param {ChildNode} current
 * @param {Node} next
 */
function patchNode(current, next) {
  if (current.nodeName !== next.nodeName) {
    current.replaceWith(next);
  } else if (current instanceof Element && next instanceof Element) {
    patchAttributes(current, next);
    patchChildren(current, next);
  } else if (current.nodeValue !== next.nodeValue) {
    current.nodeValue = next.nodeValue;
  }
}

/**
 * @param {Element} current
 * @param {Element} next
 */
function patchAttributes(current, next) {
  for (const name of current.getAttributeNames()) {
    if (!next.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
}

/**
 * @param {Element} current
 * @param {Element} next
 */
function patchChildren(current, next) {
  const currentChildren = [...current.childNodes];
  const nextChildren = [...next.childNodes];
  for (const child of currentChildren.slice(nextChildren.length)) child.remove();
  nextChildren.forEach((child, index) => {
    if (index < currentChildren.length) patchNode(currentChildren[index], child);
    else current.append(child);
  });
}

/** @param {Document} next */
function patchDocument(next) {
  const focused = document.activeElement;
  const focusedUrl = focused?.getAttribute("href");
  document.title = next.title;
  const [icon, nextIcon] = [document, next].map((page) => page.querySelector("link[rel=icon]"));
  if (icon && nextIcon) patchNode(icon, nextIcon);
  patchNode(document.body, next.body);
  // Rows are sorted by their values, so the focused link may have moved.
  if (focusedUrl && (!focused?.isConnected || focused.getAttribute("href") !== focusedUrl)) {
    const moved = [...document.links].find((link) => link.getAttribute("href") === focusedUrl);
    moved?.focus({ preventScroll: true });
  }
}

async function refreshPage() {
  try {
    // Not `location.href`, because `fetch` rejects a URL that contains credentials.
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { signal: AbortSignal.timeout(refreshMillis) });
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    // A proxy's error or login page must not replace this one.
    if (!next.getElementById("refresh-error")) throw new Error(`HTTP ${response.status}`);
    patchDocument(next);
  } catch {
    document.getElementById("refresh-error")?.removeAttribute("hidden");
  }
}

setInterval(refreshPage, refreshMillis);
// Browsers suspend timers in a background tab and while a phone is locked.
document.addEventListener("visibilitychange", () => document.hidden || refreshPage());
