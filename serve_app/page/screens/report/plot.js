// An estimate as a dot on its interval. The numbers are always beside it, so it is only a picture.
import { h, sized } from "../../dom.js";

/** The axis runs from 0 to `most`. `raw`, if there is one, is a bar behind the interval. */
export function intervalPlot({ estimate, low, high, raw }, most) {
  const mark = (kind, from, to) => sized(h(`span.${kind}`), { from: from / most, to: to / most });
  return h(
    "div.plot",
    { ariaHidden: "true" },
    raw != null && mark("raw", 0, raw),
    estimate != null && [mark("interval", low, high), mark("estimate", estimate, estimate)],
  );
}
