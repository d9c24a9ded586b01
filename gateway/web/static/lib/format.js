// Money, times and numbers, in the reader's own conventions.

import { Problem, session } from "./api.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const formats = new Map();

/** Making a formatter costs far more than using one. */
function formatter(Kind, options, locale) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Kind(locale, options));
  return formats.get(key);
}

export const digits = (currency) => session.minor_digits[currency] ?? 2;

/** `short` leaves out a fraction of zero. */
export function money(cents, currency, short = false) {
  if (cents == null || !currency) return "–";
  const unit = 10 ** digits(currency);
  const places = short && cents % unit === 0 ? 0 : digits(currency);
  const fraction = { minimumFractionDigits: places, maximumFractionDigits: places };
  const options = { style: "currency", currency, ...fraction };
  return formatter(Intl.NumberFormat, options).format(cents / unit);
}

/** As it would be typed. */
export const plainAmount = (cents, currency) =>
  cents == null ? "" : (cents / 10 ** digits(currency)).toFixed(digits(currency));

/** Minor units of "65", "64,99" or "$1,299.00", or null for what is no amount. */
export function parseAmount(text, currency) {
  if (currency && namesAnother(text, currency)) return null;
  const places = digits(currency);
  const bare = text.replace(/[\s'’]/g, "").replace(/^[\p{L}\p{Sc}]+|[\p{L}\p{Sc}]+$/gu, "");
  const fraction = places ? `(?:[.,](\\d{0,${places}}))?` : "";
  const found = new RegExp(`^(\\d*|[1-9]\\d{0,2}(?:[.,]\\d{3})+?)${fraction}$`).exec(bare);
  const cents = found && Number(found[1].replace(/\D/g, "") + (found[2] ?? "").padEnd(places, "0"));
  return cents > 0 && Number.isSafeInteger(cents) ? cents : null;
}

/** A number of any precision as the API takes it: "1.27" for "1,27", "1250.5" for "$1,250.5". */
export function parseDecimal(text, name) {
  const bare = text.replace(/[\s'’\p{Sc}]|%\s*$/gu, "").replace("−", "-");
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(bare)) {
    const ways = `${bare.replace(",", "")} or ${bare.replace(",", ".")}`;
    throw new Problem(`${name} could have thousands or decimals: write ${ways}`);
  }
  const grouped = /^-?[1-9]\d{0,2}([.,])\d{3}(?=[.,])(\1\d{3})*((?!\1)[.,]\d+)?$/.exec(bare);
  const plain = (grouped ? bare.replaceAll(grouped[1], "") : bare).replace(",", ".");
  if (!/^-?\d*\.?\d+$/.test(plain)) throw new Problem(`${name} must be a number such as 1.27`);
  return plain.replace(/^(-?)\./, (_, sign) => `${sign}0.`);
}

/** Whether an amount is written with the sign or code of some other currency. */
function namesAnother(text, currency) {
  const mark = text.replace(/[^\p{L}\p{Sc}]/gu, "").toUpperCase();
  const written = ["code", "symbol", "narrowSymbol"].map((currencyDisplay) =>
    formatter(Intl.NumberFormat, { style: "currency", currency, currencyDisplay })
      .format(1)
      .normalize("NFKC")
      .toUpperCase(),
  );
  return !written.some((each) => each.includes(mark.normalize("NFKC")));
}

export const number = (value, places = 0) =>
  formatter(Intl.NumberFormat, { maximumFractionDigits: places }).format(value);

export const count = (value, noun, nouns = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : nouns}`;

export function percent(part, whole) {
  const share = Math.abs((100 * part) / whole);
  return share && share < 0.1 ? "under 0.1%" : `${number(share, share < 1 ? 1 : 0)}%`;
}

function roughly(ms) {
  const units = [
    ["year", 365 * DAY],
    ["month", 30 * DAY],
    ["day", DAY],
    ["hour", HOUR],
    ["minute", MINUTE],
  ];
  const [unit, size] = units.find(([, each]) => ms >= (each > DAY ? 2 : 1) * each) ?? [
    "second",
    1000,
  ];
  return [Math.floor(ms / size), unit];
}

export const duration = (ms) => count(...roughly(ms));

export function ago(time) {
  const ms = Date.now() - new Date(time);
  if (ms < MINUTE) return "just now";
  const [value, unit] = roughly(ms);
  const relative = formatter(Intl.RelativeTimeFormat, { numeric: "auto", style: "short" }, "en");
  return relative.format(-value, unit).replace(".", "");
}

export const day = (time) =>
  formatter(Intl.DateTimeFormat, { dateStyle: "medium" }).format(new Date(time));

export const moment = (time) =>
  formatter(Intl.DateTimeFormat, { dateStyle: "medium", timeStyle: "short" }).format(
    new Date(time),
  );

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
