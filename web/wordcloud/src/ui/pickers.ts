import { select } from "d3-selection";
import { api, type Room } from "../api";
import { find } from "../dom";
import { pageParameters, parseView, type View, viewParameters, withParameters } from "../view";

/** The room, window and ranking pickers. The URL holds their state, so links and Back work. */
export class Pickers {
  view = parseView(pageParameters());

  private readonly form = find<HTMLFormElement>("#pickers");
  private readonly menu = find<HTMLSelectElement>("select", this.form);
  private rooms: Room[] = [];

  constructor(onChange: (view: View) => void) {
    const follow = () => {
      const view = parseView(pageParameters());
      if (JSON.stringify(view) === JSON.stringify(this.view)) return;
      this.view = view;
      this.render();
      onChange(view);
    };
    this.form.addEventListener("change", () => {
      history.pushState(null, "", withParameters(location.href, viewParameters(parseView(new FormData(this.form)))));
      follow();
    });
    addEventListener("popstate", follow);
    this.render();
  }

  get roomName(): string {
    return this.view.room ? title(this.room()) : "All rooms";
  }

  /** A failure keeps the rooms known so far; the connection's state tells the viewer of it. */
  async loadRooms(): Promise<void> {
    this.rooms = await api.rooms().catch(() => this.rooms);
    this.render();
  }

  private room(): Room {
    const { room } = this.view;
    const name = room.replace(/^#/, "");
    return (
      this.rooms.find(({ id }) => id === room) ??
      this.rooms.find((known) => known.name.toLowerCase() === name.toLowerCase()) ?? { id: room, name, count: 0 }
    );
  }

  private render(): void {
    const chosen = this.room();
    const rooms = [...new Set([...this.rooms, chosen])].filter(({ id }) => id);
    rooms.sort((a, b) => title(a).localeCompare(title(b)));
    select(this.menu)
      .selectAll<HTMLOptionElement, Room | null>("option")
      .data([null, ...rooms], (room) => room?.id ?? "")
      .join("option")
      .attr("value", (room) => room?.id ?? "")
      .text((room) => (room ? title(room) : "All rooms"));
    this.menu.value = chosen.id;

    for (const radio of this.form.querySelectorAll("input")) {
      radio.checked = radio.value === (radio.name === "rank" ? this.view.rank : this.view.window);
      // A trend is a window against the time before it.
      radio.disabled = radio.value === "all" && this.view.rank === "trending";
    }
  }
}

const title = (room: Room) => `#${room.name || room.id}`;
