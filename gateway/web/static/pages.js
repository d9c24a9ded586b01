// Every page, in the order of the navigation. `path` is under /app/, and ":name" matches one part.
// The module pages/MODULE.js exports a function of ({ params, query, signal }) that returns what
// to show. `open` pages need no sign-in, and `under` names the tab of a page that has none.

export const PAGES = [
  { path: "", module: "alerts", tab: "Alerts", icon: "bell" },
  { path: "add", module: "add", tab: "Add", icon: "plus" },
  { path: "inbox", module: "inbox", tab: "Inbox", icon: "inbox" },
  { path: "catalogs", module: "catalogs", tab: "Compare", icon: "grid" },
  { path: "settings", module: "settings", tab: "Settings", icon: "sliders" },
  { path: "admin", module: "admin", tab: "Admin", icon: "shield", admin: true },
  { path: "add/quote", module: "quote", under: "add" },
  { path: "import", module: "import", under: "add" },
  { path: "products/:id", module: "product", under: "" },
  { path: "symbols", module: "symbols", under: "" },
  { path: "symbols/:symbol", module: "symbol", under: "" },
  { path: "catalogs/:id", module: "catalog", under: "catalogs" },
  { path: "catalogs/:id/:part", module: "catalog", under: "catalogs" },
  { path: "items/:id", module: "item", under: "catalogs" },
  { path: "settings/:part", module: "settings", under: "settings" },
  { path: "admin/:part", module: "admin", under: "admin", admin: true },
  { path: "api", module: "api", under: "settings", open: true },
  { path: "sign-in", module: "sign-in", open: true },
  { path: "join", module: "join", open: true },
];
