import { Cloud } from "./cloud/cloud";
import { find, poll, setText } from "./dom";
import { setUpExport } from "./export/menu";
import { type Connection, Feed } from "./feed";
import { Detail } from "./ui/detail";
import { setUpDisplay } from "./ui/display";
import { Moderation } from "./ui/moderation";
import { showSituation } from "./ui/notice";
import { Pickers } from "./ui/pickers";
import { Ranking } from "./ui/ranking";
import { SignIn } from "./ui/signin";
import { type View, windowNames } from "./view";
import type { Entry } from "./words";

const roomsRefreshMilliseconds = 20_000;

/** Wires the page's parts to the feed of the chosen view. */
class Page {
  private readonly pickers = new Pickers((view) => this.switchTo(view));
  private readonly signIn = new SignIn(() => this.feed.connect());
  private readonly moderation = new Moderation(this.signIn);
  private readonly detail = new Detail((word) => this.moderation.hide(word));
  private readonly cloud = new Cloud(find("#cloud"), (word) => this.pick(word));
  private readonly ranking = new Ranking((word) => this.pick(word));
  private connection: Connection = { state: "connecting" };
  /** Undefined until the view's first frame. */
  private wordCount?: number;
  private feed = this.follow(this.pickers.view);

  start(): void {
    setUpExport(() => ({ view: this.pickers.view, roomName: this.pickers.roomName, scene: this.cloud.scene }));
    addEventListener("online", () => this.feed.connect());
    find("#pickers select").addEventListener("focus", () => void this.loadRooms());
    void poll(roomsRefreshMilliseconds, () => this.loadRooms());
    this.describe();
  }

  private follow(view: View): Feed {
    return new Feed(view, {
      words: (ranked) => this.show(ranked),
      connection: (connection) => this.connectionChanged(connection),
    });
  }

  private switchTo(view: View): void {
    this.feed.close();
    this.detail.close();
    this.wordCount = undefined;
    this.feed = this.follow(view);
    this.describe();
  }

  private show(ranked: Entry[]): void {
    // A cloud that was empty has its first room now.
    if (this.wordCount === 0 && ranked.length > 0) void this.loadRooms();
    this.cloud.show(ranked, this.wordCount === undefined);
    void this.ranking.show(ranked);
    this.detail.update(ranked);
    this.wordCount = ranked.length;
    this.explain();
  }

  private connectionChanged(connection: Connection): void {
    const [was, now] = [this.connection.state, connection.state];
    this.connection = connection;
    if (now === "locked" && was !== "locked") void this.signIn.ask();
    if (now === "live" && was !== "connecting") void this.loadRooms();
    // Old words stay up through an outage, but not under the name of a view that is not theirs.
    const lost = now === "reconnecting" && this.wordCount === undefined;
    if (lost || now === "locked" || now === "refused") this.show([]);
    this.explain();
  }

  private explain(): void {
    const { connection, wordCount } = this;
    showSituation({ connection, wordCount, view: this.pickers.view, askForToken: () => void this.signIn.ask() });
  }

  private pick(word: string): void {
    this.detail.open(word, this.pickers.view, this.scope());
  }

  private async loadRooms(): Promise<void> {
    await this.pickers.loadRooms();
    this.describe();
  }

  private scope(): string {
    return `${this.pickers.roomName} · ${windowNames[this.pickers.view.window]}`;
  }

  private describe(): void {
    const ranking = this.pickers.view.rank === "trending" ? "Trending words" : "Top words";
    setText(find("#ranking-title"), ranking);
    setText(find("#caption"), `${ranking} · ${this.scope()}`);
    document.title = `${this.scope()} · Hubbub`;
  }
}

setUpDisplay();
new Page().start();
