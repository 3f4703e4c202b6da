// Every element is made here. A string child becomes a text node, so users' text stays text.

/** `h("button.primary", { onclick }, "Save")`. Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  // The children come first, because a select's value must be one of its options.
  fill(node, ...children);
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name.includes("-") || name === "list") node.setAttribute(name, value);
    else node[name] = value;
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", new URL(`icons.svg#${name}`, import.meta.url));
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.append(use);
  return svg;
}

/** The content security policy forbids `style` attributes, so sizes reach CSS as variables. */
export function sized(node, variables) {
  for (const [name, value] of Object.entries(variables)) node.style.setProperty(`--${name}`, value);
  return node;
}

let lastId = 0;
export const newId = () => `e${++lastId}`;
