// Requests to the endpoint. Whatever goes wrong becomes a Problem whose message can be shown.
import { clerk } from "./clerk.js";
import { language, t } from "./language.js";
import { queryOf } from "./place.js";

export class Problem extends Error {
  /** `details` are the fields of the server's error, such as `code`. */
  constructor(message, details = {}) {
    super(message);
    this.details = details;
    this.code = details.code;
  }
}

/** A template tag that escapes the names in a path. */
export const path = (pieces, ...names) => String.raw({ raw: pieces }, ...names.map(encodeURIComponent));

async function send(method, where, { query = {}, json, bytes, headers, signal, key = clerk.key } = {}) {
  const request = {
    method,
    signal,
    body: bytes ?? JSON.stringify(json),
    headers: {
      "Accept-Language": language,
      "Content-Type": bytes ? "application/octet-stream" : "application/json",
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(clerk.name && { "X-Clerk": encodeURIComponent(clerk.name) }),
      ...headers,
    },
  };
  const answer = await fetch(`v1/${where}${queryOf(query)}`, request).catch(unreachable);
  if (answer.ok) return answer;
  // Ray's proxy answers in plain text, so there may be no `detail`.
  const details = await answer.json().catch(() => ({}));
  if (answer.status === 401 && key && key === clerk.key) dispatchEvent(new Event("keyrefused"));
  const fallback = t(answer.status === 429 ? "error.busy" : "error.status", { status: answer.status });
  throw new Problem(details.detail ?? fallback, { ...details, status: answer.status });
}

function unreachable() {
  throw new Problem(t("error.unreachable"));
}

export async function call(method, where, options) {
  const answer = await send(method, where, options);
  return answer.status === 204 ? null : answer.json().catch(unreachable);
}

/** A plain link cannot carry the key, so the file is fetched and then handed to the browser. */
export async function download(where, query) {
  const answer = await send("GET", where, { query });
  const [, name] = /filename\*=utf-8''([^;]+)/i.exec(answer.headers.get("Content-Disposition"));
  const href = URL.createObjectURL(await answer.blob().catch(unreachable));
  Object.assign(document.createElement("a"), { href, download: decodeURIComponent(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
