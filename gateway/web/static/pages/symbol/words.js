// What the pages about symbols share.

import { number } from "../../lib/format.js";

export const addressOf = (symbol) => `/app/symbols/${encodeURIComponent(symbol)}`;

export const amount = (text, { currency }) =>
  text == null ? "–" : `${number(Number(text), 8)} ${currency ?? ""}`.trim();
