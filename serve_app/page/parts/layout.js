// The frame of a screen: its heading, tabs, panels and tables.
import { h, icon } from "../dom.js";
import { linkTo } from "../place.js";

export function heading({ title, text, back }, ...actions) {
  const up = back && h("a.back", { href: linkTo(back.place) }, icon("back"), back.text);
  return h("div.heading", h("div.stack.tight", up, h("h1", title), text && h("p.muted", text)), actions);
}

/** `labels` maps each value of the place's `tab` to its text. */
export function tabs(name, place, current, labels) {
  const links = Object.entries(labels).map(([tab, label]) =>
    h("a", { href: linkTo({ ...place, tab }), ariaCurrent: tab === current ? "page" : null }, label),
  );
  return h("nav.tabs", { ariaLabel: name }, links);
}

/** The tab that a place names, or else the first. */
export const tabOf = (place, views) => (Object.hasOwn(views, place.tab) ? place.tab : Object.keys(views)[0]);

export const panel = (title, ...content) => h("section.panel.stack", title && h("h2", title), content);

export const link = (place, ...content) => h("a", { href: linkTo(place) }, content);

export const linkButton = (place, text, kind = "primary") =>
  h(`a.button.${kind}`, { href: linkTo(place) }, text);

/**
 * A column is `{ title, cell(row), kind }`. On a narrow screen each row becomes a block, in which
 * a cell shows its column's title unless its kind is "main", "actions" or "chart".
 */
export function table(columns, rows) {
  const tag = (name, { kind }) => (kind ? `${name}.${kind}` : name);
  const titleOf = ({ kind, title }) =>
    ["actions", "chart"].includes(kind) ? h("span.unseen", title) : title;
  const cells = (row) =>
    columns.map((column) => h(tag("td", column), { "data-title": column.title }, column.cell(row)));
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((column) => h(tag("th", column), { scope: "col" }, titleOf(column))),
      ),
    ),
    h(
      "tbody",
      rows.map((row) => h("tr", cells(row))),
    ),
  );
}

export const figure = (label, value, detail) =>
  h("div.figure", h("dt", label), h("dd.value", value), detail && h("dd.hint", detail));

export const figures = (...all) => h("dl.figures", all);
