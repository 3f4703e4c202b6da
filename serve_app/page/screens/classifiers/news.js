// After a change, the classifier's screen is loaded afresh, and says once what happened.
import { currentPlace, go } from "../../place.js";

let news = null;

/** `name` comes from the server's reply, since a change to `default` makes another classifier. */
export function announce(slot, name, tab, ...content) {
  news = { name, content };
  if (!slot.node.isConnected) return;
  // A classifier that has just been made is the one to classify with next.
  if (name !== currentPlace().classifier) localStorage.classifier = name;
  go({ screen: "classifiers", classifier: name, tab });
}

export function takeNews(name) {
  if (news?.name !== name) return null;
  const { content } = news;
  news = null;
  return content;
}
