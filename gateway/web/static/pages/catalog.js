// One catalog, in parts.

import { get } from "../lib/api.js";
import { tabbed } from "../parts/tabbed.js";
import { changes } from "./catalog/changes.js";
import { exporting, importing } from "./catalog/files.js";
import { finding } from "./catalog/finding.js";
import { margins, pricingRule } from "./catalog/margins.js";
import { matrix } from "./catalog/matrix.js";
import { priceIndex } from "./catalog/price-index.js";
import { review } from "./catalog/review.js";
import { rules } from "./catalog/rules.js";
import { runs } from "./catalog/runs.js";
import { settings, sharing } from "./catalog/settings.js";

export default async function catalogPage({ params, query, signal }) {
  const path = `/catalogs/${params.id}`;
  const catalog = await get(path);
  const context = { catalog, path, query, signal, edits: catalog.role !== "viewer" };
  const part = (label, ...cards) => [
    label,
    ...cards.map((draw) => (refresh) => draw(context, refresh)),
  ];
  const parts = {
    [`/app${path}`]: part("Prices", matrix),
    [`/app${path}/changes`]: part("Changes", changes),
    [`/app${path}/index`]: part("Index", priceIndex),
    [`/app${path}/rules`]: part("Rules", rules),
    [`/app${path}/margins`]: part("Margins", pricingRule, margins),
    [`/app${path}/find`]: part("Find", finding),
    [`/app${path}/review`]: part("Review", review),
    [`/app${path}/runs`]: part("Runs", runs),
    [`/app${path}/files`]: part("Files", importing, exporting),
    [`/app${path}/settings`]: part("Settings", settings, sharing),
  };
  return tabbed(catalog.name, parts, "catalog");
}
