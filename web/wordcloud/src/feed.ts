import { ApiError, api } from "./api";
import { type View, viewParameters, withParameters } from "./view";
import { byRank, type Entry } from "./words";

export type Connection =
  { state: "connecting" | "live" | "reconnecting" | "locked" } | { state: "refused"; reason: string };

export interface FeedListener {
  words(ranked: Entry[]): void;
  connection(connection: Connection): void;
}

const followedWords = 200;
const firstRetryMilliseconds = 500;
const longestRetryMilliseconds = 10_000;

/**
 * Follows one view over a WebSocket, and reconnects until it is closed. Frames queue up
 * in one table, which is handed over once per animation frame: a hidden tab piles up nothing.
 */
export class Feed {
  private readonly table = new Map<string, Entry>();
  private socket?: WebSocket;
  private failures = 0;
  private retryTimer = 0;
  private frameRequest = 0;

  constructor(
    private readonly view: View,
    private readonly listener: FeedListener,
  ) {
    listener.connection({ state: "connecting" });
    this.connect();
  }

  /** Starts over with a new socket, now. */
  connect(): void {
    this.close();
    const url = withParameters("consumer", { top: `${followedWords}`, ...viewParameters(this.view) });
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    this.socket = socket;
    let first = true;
    socket.onmessage = ({ data }) => {
      // The first frame is the whole view. Until it comes, the old words stay up.
      if (first) this.table.clear();
      this.merge(JSON.parse(data));
      if (first) this.listener.connection({ state: "live" });
      first = false;
      this.failures = 0;
    };
    socket.onclose = () => void this.recover(socket, !first);
  }

  close(): void {
    clearTimeout(this.retryTimer);
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = 0;
    if (this.socket) {
      this.socket.onmessage = this.socket.onclose = null;
      this.socket.close();
      this.socket = undefined;
    }
  }

  private merge(frame: Entry[]): void {
    for (const entry of frame) {
      if (entry.count > 0) this.table.set(entry.word, entry);
      else this.table.delete(entry.word);
    }
    this.frameRequest ||= requestAnimationFrame(() => {
      this.frameRequest = 0;
      this.listener.words([...this.table.values()].sort(byRank).slice(0, followedWords));
    });
  }

  private async recover(lost: WebSocket, wasLive: boolean): Promise<void> {
    const connection: Connection = wasLive ? { state: "reconnecting" } : await this.diagnose();
    if (this.socket !== lost) return;
    this.listener.connection(connection);
    // The random part spreads out a crowd of viewers after a restart.
    const delay = Math.min(firstRetryMilliseconds * 2 ** this.failures++, longestRetryMilliseconds);
    this.retryTimer = setTimeout(() => this.connect(), delay * (0.5 + Math.random() / 2));
  }

  /** Browsers do not tell why a socket was refused, so ask the same of the HTTP API. */
  private async diagnose(): Promise<Connection> {
    const error: unknown = await api.words(this.view, 1).catch((error) => error);
    if (!(error instanceof ApiError)) return { state: "reconnecting" };
    if (error.status === 401) return { state: "locked" };
    return [400, 403, 404].includes(error.status)
      ? { state: "refused", reason: error.message }
      : { state: "reconnecting" };
  }
}
