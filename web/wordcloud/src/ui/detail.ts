import { api, explain } from "../api";
import { find, poll, setText } from "../dom";
import type { View } from "../view";
import { colour, type Entry, formatCount, label } from "../words";
import { drawChart } from "./chart";

const refreshMilliseconds = 3000;

/** The card with one word's count and chart. */
export class Detail {
  private readonly card = find("#detail");
  private readonly chart = find<SVGSVGElement>("#chart");
  private readonly reading = find("#chart-reading");
  private ranked: Entry[] = [];
  private shown?: { word: string; opener: Element | null; stop: AbortController };

  constructor(onHide: (word: string) => Promise<boolean>) {
    find("#close-detail").addEventListener("click", () => this.close());
    find("#hide-word").addEventListener("click", async () => {
      if (this.shown && (await onHide(this.shown.word))) this.close();
    });
    addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && !document.querySelector("dialog[open]")) this.close();
    });
  }

  open(word: string, view: View, scope: string): void {
    this.shown?.stop.abort();
    const stop = new AbortController();
    this.shown = { word, opener: document.activeElement, stop };
    setText(find("#detail-word"), label(word));
    setText(find("#detail-scope"), scope);
    setText(this.reading, "");
    this.chart.replaceChildren();
    this.card.style.setProperty("--hue", colour(word));
    this.update(this.ranked);
    this.card.hidden = false;
    this.card.focus();
    void poll(refreshMilliseconds, () => this.load(word, view, stop.signal), stop.signal);
  }

  /** Keeps the count live. */
  update(ranked: Entry[]): void {
    this.ranked = ranked;
    const entry = this.entry();
    if (entry) this.showCount(entry.count);
  }

  close(): void {
    if (!this.shown) return;
    const { opener, stop } = this.shown;
    stop.abort();
    if (opener instanceof HTMLElement && this.card.contains(document.activeElement)) opener.focus();
    this.shown = undefined;
    this.card.hidden = true;
  }

  private entry(): Entry | undefined {
    return this.ranked.find(({ word }) => word === this.shown?.word);
  }

  private showCount(count: number): void {
    setText(find("#detail-count"), `${formatCount(count)} ${count === 1 ? "time" : "times"}`);
  }

  private async load(word: string, view: View, signal: AbortSignal): Promise<void> {
    try {
      const history = await api.history(view, word);
      if (signal.aborted) return;
      drawChart(this.chart, this.reading, history);
      if (!this.entry()) this.showCount(history.count);
    } catch (error) {
      if (!signal.aborted) setText(this.reading, explain(error));
    }
  }
}
