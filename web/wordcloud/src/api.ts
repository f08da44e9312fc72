import { type View, viewParameters, withParameters } from "./view";
import type { Entry } from "./words";

export interface Room {
  id: string;
  name: string;
  count: number;
}

export interface WordHistory {
  count: number;
  stepSeconds: number;
  points: { time: string; count: number }[];
}

export interface Stage {
  name: string;
  lag: number;
  error?: string;
  /** Records handled so far. */
  position?: number;
}

export interface Status {
  lag: number;
  stages: Stage[];
}

/** Hubbub's refusal, or, with status 0, its silence. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const needsToken = (error: unknown): boolean => error instanceof ApiError && error.status === 401;

export const explain = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const timeoutMilliseconds = 30_000;

async function request(url: string | URL, options?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...options, signal: AbortSignal.timeout(timeoutMilliseconds) }).catch(() => {
    throw new ApiError(0, "Hubbub does not answer.");
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const body: { error?: string } | null = await response.json().catch(() => null);
  throw new ApiError(response.status, body?.error ?? `Hubbub answered with status ${response.status}.`);
}

async function get<T>(path: string, parameters: Record<string, string> = {}): Promise<T> {
  return (await request(withParameters(path, parameters))).json();
}

const hiddenWord = (word: string) => `api/hidden/${encodeURIComponent(word)}`;

// Paths are relative, so that the page works under a proxy's prefix.
export const api = {
  words: (view: View, top?: number) => get<Entry[]>("api/words", { ...viewParameters(view), top: `${top ?? ""}` }),
  history: (view: View, word: string) => get<WordHistory>("api/history", { ...viewParameters(view), rank: "", word }),
  rooms: () => get<Room[]>("api/rooms"),
  status: () => get<Status>("api/status"),
  hidden: () => get<string[]>("api/hidden"),
  hide: (word: string) => request(hiddenWord(word), { method: "PUT" }),
  restore: (word: string) => request(hiddenWord(word), { method: "DELETE" }),
  signIn: (token: string) =>
    request("api/session", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ token }),
    }),
};
