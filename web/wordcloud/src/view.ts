const windows = ["all", "1h", "24h", "7d"] as const;
const ranks = ["top", "trending"] as const;

/** Which words are shown. */
export interface View {
  /** A room's id or name; empty for all rooms. */
  room: string;
  window: (typeof windows)[number];
  rank: (typeof ranks)[number];
}

export const windowNames = { all: "all time", "1h": "last hour", "24h": "last 24 hours", "7d": "last 7 days" };

/** Reads a view from a URL's query or a form. What is missing or unknown takes its default. */
export function parseView(source: URLSearchParams | FormData): View {
  const typed = (name: string) => String(source.get(name) ?? "").trim();
  const rank = ranks.find((rank) => rank === typed("rank").toLowerCase()) ?? "top";
  const window = windows.find((window) => window === typed("window").toLowerCase()) ?? "all";
  return { room: typed("room"), rank, window: rank === "trending" && window === "all" ? "1h" : window };
}

/** The view as parameters, for the page's URL and for the API. Defaults are empty. */
export function viewParameters({ room, window, rank }: View): Record<string, string> {
  return { room, window: window === "all" ? "" : window, rank: rank === "top" ? "" : rank };
}

/** `url` with these parameters set; an empty value removes its parameter. */
export function withParameters(url: string, parameters: Record<string, string>): URL {
  const result = new URL(url, location.href);
  for (const [name, value] of Object.entries(parameters)) {
    if (value) result.searchParams.set(name, value);
    else result.searchParams.delete(name);
  }
  return result;
}

export const pageParameters = (): URLSearchParams => new URLSearchParams(location.search);
