// Text only ever enters the page as text: nothing here parses HTML.

export const $ = (id) => document.getElementById(id);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function setText(node, text) {
  if (node.textContent !== String(text)) node.textContent = text;
}

const drawn = new WeakMap();

// Rebuilds only when `data` has changed, so that an open menu or a held button is left alone.
export function fill(node, data, children) {
  const signature = JSON.stringify(data);
  if (drawn.get(node) === signature) return false;
  drawn.set(node, signature);
  node.replaceChildren(...children(data));
  return true;
}

export function tiles(node, rows) {
  const tile = ([name, value, isPoor]) =>
    html("div", { class: isPoor ? "poor" : "" }, html("dt", {}, name), html("dd", {}, value));
  fill(node, rows, () => rows.map(tile));
}
