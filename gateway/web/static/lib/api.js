// Calls the same operations as any other client, under the session's cookie.

import { go } from "./dom.js";

export const session = {};

export class Problem extends Error {
  constructor(detail, status = 0) {
    const text = detail.replaceAll("`", "");
    super(text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : "."));
    this.status = status;
  }
}

/** The raw response. `body` is sent as JSON unless it is a Blob. */
export async function request(method, path, body, signal) {
  const json = body !== undefined && !(body instanceof Blob);
  const headers = {
    "X-Requested-With": "lowtide",
    ...(json && { "Content-Type": "application/json" }),
  };
  let response;
  try {
    response = await fetch(path, {
      method,
      headers,
      signal,
      body: json ? JSON.stringify(body) : body,
    });
  } catch {
    throw new Problem("The server cannot be reached. Check your connection");
  }
  if (response.ok) return response;
  if (response.status === 401 && session.user) {
    session.user = null;
    go();
  }
  const problem = await response.json().catch(() => ({}));
  throw new Problem(
    problem.detail || `The server answered HTTP ${response.status}`,
    response.status,
  );
}

async function call(...parts) {
  const text = await (await request(...parts)).text();
  return text ? JSON.parse(text) : null;
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = (path, query, signal) => call("GET", withQuery(path, query), undefined, signal);
export const post = (path, body = {}) => call("POST", path, body);
export const patch = (path, body) => call("PATCH", path, body);

/** What is gone already, through another tab or a try whose answer was lost, counts as removed. */
export const remove = (path, query) =>
  call("DELETE", withQuery(path, query)).catch((error) => {
    if (error.status !== 404) throw error;
  });

export async function loadSession() {
  Object.assign(session, await get("/session"));
}

/** Each line of a response in JSON Lines, as it arrives. */
export async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield* lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}
