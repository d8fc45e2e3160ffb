// Build elements. Children are nodes or text and never markup, so a name cannot become code.

import { KINDS } from "./format.js";

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function icon(name) {
  return svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `#i-${name}` }));
}

export function iconButton(name, label, onclick) {
  const attributes = { type: "button", class: "quiet", title: label, "aria-label": label, onclick };
  return html("button", attributes, icon(name));
}

export function kindLabel(kind, extraClass = "") {
  return html("span", { class: `kind ${extraClass}`, "data-kind": kind }, KINDS[kind] ?? kind);
}

/** A message in place of content. Without an icon's name, it shows that work is under way. */
export function notice(iconName, title, ...rest) {
  const sign = iconName ? icon(iconName) : html("div", { class: "spinner" });
  const parts = rest.map((part) => (typeof part === "string" ? html("p", {}, part) : part));
  return html("div", { class: "notice", role: "status" }, sign, html("h3", {}, title), parts);
}

/** Close a dialog by its button, or by a click beside it. */
export function makeClosable(dialog) {
  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onmousedown = (event) => event.target === dialog && dialog.close();
}
