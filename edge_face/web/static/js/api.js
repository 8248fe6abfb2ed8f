// Requests to the API. Every failure is an ApiError with a `code`, and every request has a timeout.

const READ_TIMEOUT_MS = 20_000;
/** Erasing a face rewrites the gallery, which is slow on an SD card. */
const WRITE_TIMEOUT_MS = 120_000;

/** Replaces the messages that refer to commands or parameters, and adds those for network errors. */
const MESSAGES = {
  ambiguous_name: "Several people have this name. Choose one of the suggestions.",
  gallery_busy: "The gallery is busy. Try again in a moment.",
  network_error: "The device cannot be reached. Check that it is on, and on this network.",
  person_not_found: "This person is no longer enrolled.",
  request_entity_too_large: "The file is larger than 64 MB.",
  timeout: "The device did not answer in time.",
  visit_not_found: "This visit is no longer in the log.",
};

export class ApiError extends Error {
  constructor(details) {
    super(MESSAGES[details.code] ?? details.error);
    this.code = details.code;
    this.details = details;
  }
}

/** Dispatches "write" after each request that may have changed the gallery. */
export const apiEvents = new EventTarget();

export function formatQuery(query = {}) {
  const entries = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return entries.length ? `?${new URLSearchParams(entries)}` : "";
}

/** URLs are relative, because a reverse proxy may add a path prefix. */
export const makeUrl = (path, query) => `api/${path}${formatQuery(query)}`;

async function readError(response) {
  if (response.headers.get("Content-Type")?.includes("json"))
    return new ApiError(await response.json());
  // Only a reverse proxy answers in another format.
  if (response.status === 413)
    return new ApiError({ code: "too_large", error: "The proxy refused a file of this size." });
  return new ApiError({ code: "network_error" });
}

/** `read` takes the response, and runs within the timeout. A Blob `body` is sent as it is, and any other as JSON. */
export async function sendRequest(method, path, options = {}) {
  const { query, body, read = (response) => response.json() } = options;
  const signal = AbortSignal.timeout(
    options.timeoutMs ?? (method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS),
  );
  const isJson = body !== undefined && !(body instanceof Blob);
  try {
    const response = await fetch(makeUrl(path, query), {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      headers: isJson ? { "Content-Type": "application/json" } : {},
    });
    if (response.ok) return await read(response);
    throw await readError(response);
  } catch (error) {
    if (error.code === "unauthorized") location.reload(); // The server then explains how to get the token.
    throw error instanceof ApiError
      ? error
      : new ApiError({ code: signal.aborted ? "timeout" : "network_error" });
  } finally {
    if (method !== "GET") apiEvents.dispatchEvent(new Event("write"));
  }
}

export const getJson = (path, query) => sendRequest("GET", path, { query });
export const postJson = (path, body, query) => sendRequest("POST", path, { body, query });
export const deleteResource = (path) => sendRequest("DELETE", path);
