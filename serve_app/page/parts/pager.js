// Links to the pages of a long list. The offset is part of the place.
import { h } from "../dom.js";
import { t } from "../language.js";
import { linkButton } from "./layout.js";

const PAGE_SIZE = 25;

export const pageOf = (place) => ({ offset: Math.max(0, parseInt(place.offset) || 0), limit: PAGE_SIZE });

export function pager(place, total) {
  const { offset, limit } = pageOf(place);
  if (offset === 0 && total <= limit) return null;
  const last = Math.min(offset + limit, total);
  return h(
    "div.row.apart",
    h("p.hint", t("pager.range", { first: Math.min(offset + 1, last), last, total })),
    h(
      "div.row",
      offset > 0 &&
        linkButton({ ...place, offset: Math.max(0, offset - limit) }, t("pager.previous"), "quiet"),
      last < total && linkButton({ ...place, offset: last }, t("pager.next"), "quiet"),
    ),
  );
}
