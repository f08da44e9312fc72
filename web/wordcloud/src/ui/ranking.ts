import { select } from "d3-selection";
import { find, pause, setText } from "../dom";
import { colour, type Entry, formatCount, label, weight } from "../words";

const listedWords = 150;
const restMilliseconds = 400;

/** The ranked list: the cloud for keyboards and screen readers. */
export class Ranking {
  private readonly list = find("#ranking");
  private waiting?: Entry[];
  private resting = false;

  constructor(private readonly onPick: (word: string) => void) {
    this.list.addEventListener("keydown", (event) => {
      const row = this.focusedRow();
      const targets: Record<string, Element | null | undefined> = {
        ArrowDown: row?.nextElementSibling,
        ArrowUp: row?.previousElementSibling,
        Home: this.list.firstElementChild,
        End: this.list.lastElementChild,
      };
      const target = targets[event.key];
      if (!target) return;
      event.preventDefault();
      find("button", target).focus();
    });
  }

  /** Updates at most at a pace that can be read. */
  async show(ranked: Entry[]): Promise<void> {
    this.waiting = ranked;
    if (this.resting) return;
    this.resting = true;
    while (this.waiting) {
      this.render(this.waiting.slice(0, listedWords));
      this.waiting = undefined;
      await pause(restMilliseconds);
    }
    this.resting = false;
  }

  private focusedRow(): HTMLLIElement | undefined {
    return [...this.list.querySelectorAll("li")].find((row) => row.contains(document.activeElement));
  }

  private render(entries: Entry[]): void {
    const heaviest = Math.max(...entries.map(weight));
    const known = select(this.list)
      .selectAll<HTMLLIElement, Entry>("li")
      .data(entries, ({ word }) => word);
    known.exit().remove();
    const added = known.enter().append("li");
    const buttons = added
      .append("button")
      .attr("type", "button")
      .style("--hue", ({ word }) => colour(word))
      .on("click", (_, { word }) => this.onPick(word));
    buttons.append("bdi").text(({ word }) => label(word));
    buttons.append("data");
    buttons.append("span").attr("class", "share");

    const rows = added.merge(known).each(function (entry) {
      setText(find("data", this), formatCount(entry.count));
      find(".share", this).style.scale = `${(weight(entry) / heaviest).toFixed(2)} 1`;
    });

    // Moving an element takes the focus from it, so the other rows move around the focused one.
    const [focused, inOrder] = [this.focusedRow(), rows.nodes()];
    if (!focused) rows.order();
    else if (inOrder.some((row, rank) => row !== this.list.children[rank])) {
      const at = inOrder.indexOf(focused);
      focused.before(...inOrder.slice(0, at));
      focused.after(...inOrder.slice(at + 1));
    }
  }
}
