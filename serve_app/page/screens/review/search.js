// Finding a class by part of its name.

const MOST_MATCHES = 8;

const plain = (name) => name.normalize("NFKC").toLowerCase().replaceAll("_", " ");

/** The classes that hold every typed word, best first, and then the text itself as a new class. */
export function matching(typed, classes) {
  const wanted = plain(typed);
  const words = wanted.split(/\s+/);
  const rank = (name) =>
    name === typed ? 0 : plain(name) === wanted ? 1 : plain(name).startsWith(wanted) ? 2 : 3;
  const found = classes.filter((name) => words.every((word) => plain(name).includes(word)));
  const best = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_MATCHES);
  const choices = best.map((label) => ({ label }));
  return classes.includes(typed) ? choices : [...choices, { label: typed, isNew: true }];
}
