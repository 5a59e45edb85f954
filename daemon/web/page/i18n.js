// The viewer's language, and the page's texts in it. The texts are the Fluent files under locales/.

import { FluentBundle, FluentResource } from "./vendor/libraries.js";

/** Each by its own name. */
export const LANGUAGES = { en: "English", fr: "Français", de: "Deutsch", nl: "Nederlands", nb: "Norsk bokmål" };

/** Whoever reads Norwegian or Nynorsk reads Bokmål. @param {string} tag */
const languageOf = (tag) =>
  tag
    .toLowerCase()
    .split("-")[0]
    .replace(/^n[no]$/, "nb");

const wanted = [localStorage.getItem("language") ?? "", ...navigator.languages];
export const language = wanted.map(languageOf).find((code) => Object.hasOwn(LANGUAGES, code)) ?? "en";

/** For numbers and dates, with the browser's region, as in `de-CH`. English is British, like the agents' own. */
export const locale =
  language === "en" ? "en-GB" : (navigator.languages.find((tag) => tag.startsWith(`${language}-`)) ?? language);

/** @param {string} code */
export function chooseLanguage(code) {
  localStorage.setItem("language", code);
  location.reload();
}

const RETRY_MS = 1000;

/** Without its texts the page can say nothing, so it waits for a daemon that restarts. @param {string} code */
async function load(code) {
  // A browser refuses to fetch from an address that holds a login, as the page's own may.
  const address = Object.assign(new URL(`locales/${code}.ftl`, import.meta.url), { username: "", password: "" });
  for (;;) {
    const source = await fetch(address)
      .then((reply) => (reply.ok ? reply.text() : null))
      .catch(() => null);
    if (source !== null) {
      const bundle = new FluentBundle(code === language ? locale : code, { useIsolating: false });
      bundle.addResource(new FluentResource(source));
      return bundle;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

const bundles = await Promise.all([...new Set([language, "en"])].map(load));
document.documentElement.lang = language;

/** Whether there is a text with this id. @param {string} id */
export const has = (id) => bundles.some((bundle) => bundle.hasMessage(id));

/**
 * The text with this id, in the viewer's language or else in English. Throws if it or an argument is missing.
 * @param {string} id @param {Record<string, string | number>} [args]
 */
export function format(id, args) {
  const bundle = bundles.find((one) => one.hasMessage(id));
  const pattern = bundle?.getMessage(id)?.value;
  if (!bundle || !pattern) throw new RangeError(`there is no text ${id}`);
  return bundle.formatPattern(pattern, args);
}

/** For the page's own texts, of which a faulty one must not stop the rest. @type {typeof format} */
export function t(id, args) {
  try {
    return format(id, args);
  } catch (error) {
    console.error(`the text ${id} is missing or lacks an argument`, error);
    return id;
  }
}
