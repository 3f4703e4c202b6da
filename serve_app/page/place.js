// Where the clerk is lives in the URL, as `#review?folder=…`, so a reload or a link returns there.

export function currentPlace() {
  const [, screen, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash);
  return { ...Object.fromEntries(new URLSearchParams(query)), screen };
}

export function queryOf(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const query = new URLSearchParams(pairs.filter(([, value]) => value != null)).toString();
  return query && `?${query}`;
}

export const linkTo = ({ screen, ...rest }) => `#${screen}${queryOf(rest)}`;

/** Show a place, or show this one afresh. */
export function go(place = currentPlace()) {
  if (linkTo(place) !== location.hash) history.pushState(null, "", linkTo(place));
  dispatchEvent(new Event("hashchange"));
}

/** Note in the URL a change that the screen has already made. */
export function remember(change) {
  history.replaceState(null, "", linkTo({ ...currentPlace(), ...change }));
}
