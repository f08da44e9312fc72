import { select } from "d3-selection";
import { api, explain, type Stage } from "../api";
import { find, poll, setText } from "../dom";
import { formatCount } from "../words";

const refreshMilliseconds = 1000;
/** Rates are taken over this many answers, as stages work in batches. */
const samplesKept = 4;

interface Sample {
  time: number;
  stages: Stage[];
}

/** The stages from input to screen, with their rates and lag. It asks only while it shows. */
export class Pipeline {
  private readonly panel = find("#pipeline");
  private readonly summary = find("#pipeline-summary");
  private samples: Sample[] = [];
  private stop?: AbortController;

  setVisible(visible: boolean): void {
    if (visible === !this.panel.hidden) return;
    this.panel.hidden = !visible;
    this.stop?.abort();
    if (!visible) return;
    this.samples = [];
    this.stop = new AbortController();
    void poll(refreshMilliseconds, () => this.refresh(), this.stop.signal);
  }

  private async refresh(): Promise<void> {
    try {
      const { lag, stages } = await api.status();
      const now = { time: performance.now(), stages };
      this.samples = [...this.samples, now].slice(-samplesKept);
      const failing = stages.some((stage) => stage.error);
      setText(this.summary, failing ? "A stage is failing" : lag ? `${formatCount(lag)} behind` : "Up to date");
      this.render(stages, (stage) => rate(stage, now.time, this.samples));
    } catch (error) {
      this.samples = [];
      setText(this.summary, explain(error));
      this.render([], () => undefined);
    }
  }

  private render(stages: Stage[], rateOf: (stage: Stage) => number | undefined): void {
    select("#stages")
      .selectAll<HTMLLIElement, Stage>("li")
      .data(stages, ({ name }) => name)
      .join((enter) => {
        const item = enter.append("li");
        item.append("h3").text(({ name }) => name);
        item.append("p").attr("class", "rate");
        item.append("p").attr("class", "lag");
        return item;
      })
      .each(function (stage) {
        const perSecond = rateOf(stage);
        this.dataset.state = stage.error ? "failing" : perSecond ? "busy" : stage.lag ? "behind" : "idle";
        this.classList.toggle("unmetered", stage.position === undefined);
        this.title = stage.error ?? "";
        setText(find(".rate", this), perSecond === undefined ? "–" : `${formatCount(Math.ceil(perSecond))}/s`);
        setText(find(".lag", this), stage.error || (stage.lag ? `${formatCount(stage.lag)} behind` : "no lag"));
      });
  }
}

/** Records per second since the oldest sample that has the stage's position, if there is one. */
function rate({ name, position }: Stage, now: number, samples: Sample[]): number | undefined {
  if (position === undefined) return undefined;
  for (const { time, stages } of samples) {
    const then = stages.find((stage) => stage.name === name)?.position;
    // A position that fell belongs to a Hubbub that has started anew.
    if (then !== undefined && then <= position && time < now) return ((position - then) * 1000) / (now - time);
  }
  return undefined;
}
