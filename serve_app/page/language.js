// The page's language, its strings, and numbers and dates as that language writes them.

const preferred = [localStorage.language, ...navigator.languages].find((tag) => /^(en|zh)\b/.test(tag));
export const language = preferred?.startsWith("zh") ? "zh" : "en";

const locale = navigator.languages.find((tag) => tag.startsWith(language)) ?? language;
const strings = await (await fetch(new URL(`strings/${language}.json`, import.meta.url))).json();
const plurals = new Intl.PluralRules(language);

/** A string with its `{names}` filled in. One that has plural forms goes by `values.count`. */
export function t(key, values = {}) {
  const entry = strings[key];
  const template = entry[plurals.select(values.count)] ?? entry;
  return template.replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    return typeof value === "number" ? number(value) : value;
  });
}

export function switchLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

export const number = (value) => Math.round(value).toLocaleString(locale);

export const percent = (share, digits = 0) =>
  share.toLocaleString(locale, {
    style: "percent",
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });

export const moment = (time) =>
  new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });

export const joined = (names) => names.join(t("list.separator"));

/** A difference between two shares, in percentage points. */
export const points = (difference) =>
  (100 * difference).toLocaleString(locale, {
    signDisplay: "exceptZero",
    minimumFractionDigits: 1,
    maximumFractionDigits: 1,
  });
