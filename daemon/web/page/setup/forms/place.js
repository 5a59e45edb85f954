// Where the home is, and its weather.

import { LANGUAGES, language, t } from "../../i18n.js";
import { address, named, number, oneOf, yesOrNo } from "../answers.js";

/**
 * The country of a time zone, and the position of the city that it is named after.
 * @type {Record<string, [string, number, number]>}
 */
const ZONES = {
  "Europe/Amsterdam": ["nl", 52.37, 4.9],
  "Europe/Berlin": ["de", 52.52, 13.4],
  "Europe/Brussels": ["be", 50.85, 4.35],
  "Europe/London": ["gb", 51.51, -0.13],
  "Europe/Oslo": ["no", 59.91, 10.75],
  "Europe/Paris": ["fr", 48.86, 2.35],
  "Europe/Stockholm": ["se", 59.33, 18.07],
};

/** Only of those that have national tariffs. @param {Table} config @returns {string | undefined} */
export const countryOf = (config) => ZONES[config.home.timezone]?.[0];

/**
 * A first run starts with stand-ins, and the language is written with the owner's own answers.
 * @param {Table} config
 */
export const hasPlace = (config) => config.home.language !== undefined;

/** @param {Known} known @returns {Interview} */
export const place =
  ({ setup }) =>
  (ask) => {
    const home = ask.under("home");
    const isOpen = setup.first_run && !hasPlace(ask.table);
    // A position comes from a preset, whose time zone is better than the browser's.
    const isPreset = home.table.latitude !== undefined;
    const present = isOpen && !isPreset ? Intl.DateTimeFormat().resolvedOptions().timeZone : home.table.timezone;
    const zones = named([...new Set([present, ...Intl.supportedValuesOf("timeZone")])].sort());
    const zone = home.set("timezone", zones, { value: present });
    const hasWeather = ask.for("weather", yesOrNo, { value: isOpen || Boolean(ask.table.weather) });
    const [, latitude, longitude] = (hasWeather && ZONES[zone]) || [];
    const city = latitude && !isPreset && t("setup-position-of", { city: zone.split("/")[1] });
    const optional = !hasWeather;
    const north = home.set("latitude", number({ min: -90, max: 90, unit: "°" }), { usual: latitude, optional });
    const eastward = { usual: longitude, optional: optional && north === undefined, hint: city || undefined };
    home.set("longitude", number({ min: -180, max: 180, unit: "°" }), eastward);
    home.more.set("language", oneOf(Object.entries(LANGUAGES)), { usual: language, label: "message-language" });
    if (!hasWeather) return void delete ask.table.weather;
    const weather = ask.under("weather");
    weather.table.source ??= "open-meteo";
    weather.more.set("url", address("https://weather.example"), { optional: true, label: "weather-url" });
  };
