import { select } from "d3-selection";
import { api, explain } from "../api";
import { find, setText } from "../dom";
import { label } from "../words";
import type { SignIn } from "./signin";
import { toast } from "./toast";

/** Hides words from all viewers and restores them. */
export class Moderation {
  private readonly dialog = find<HTMLDialogElement>("#hidden");
  private readonly problem = find(".problem", this.dialog);

  constructor(private readonly signIn: SignIn) {
    const input = find<HTMLInputElement>("input", this.dialog);
    find("#open-hidden").addEventListener("click", () => {
      this.dialog.showModal();
      input.focus();
      void this.list();
    });
    find(".close", this.dialog).addEventListener("click", () => this.dialog.close());
    find("form", this.dialog).addEventListener("submit", async (event) => {
      event.preventDefault();
      const word = input.value.trim();
      if (!word || !(await this.attempt(() => api.hide(word)))) return;
      input.value = "";
      await this.list();
    });
  }

  /** Resolves to whether the word is now hidden. */
  async hide(word: string): Promise<boolean> {
    const hidden = await this.attempt(() => api.hide(word));
    if (hidden) toast(`“${label(word)}” is hidden from all viewers.`, () => void this.restore(word));
    return hidden;
  }

  private async restore(word: string): Promise<void> {
    if ((await this.attempt(() => api.restore(word))) && this.dialog.open) await this.list();
  }

  private list(): Promise<boolean> {
    return this.attempt(async () => {
      select(find("ul", this.dialog))
        .selectAll<HTMLLIElement, string>("li")
        .data(await api.hidden(), (word) => word)
        .join((enter) => {
          const item = enter.append("li");
          item.append("bdi").text(label);
          item
            .append("button")
            .attr("type", "button")
            .attr("class", "button")
            .attr("aria-label", (word) => `Restore ${label(word)}`)
            .text("Restore")
            .on("click", (_, word) => void this.restore(word));
          return item;
        });
    });
  }

  /** Tells a failure where the moderator is looking. */
  private async attempt(request: () => Promise<unknown>): Promise<boolean> {
    try {
      await this.signIn.during(request);
      setText(this.problem, "");
      return true;
    } catch (error) {
      if (this.dialog.open) setText(this.problem, explain(error));
      else toast(explain(error));
      return false;
    }
  }
}
