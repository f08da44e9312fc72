import { scaleBand, scaleLinear } from "d3-scale";
import { select } from "d3-selection";
import type { WordHistory } from "../api";
import { setText } from "../dom";
import { formatCount } from "../words";

const [width, height, floor] = [320, 96, 78];

const clock = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const dayAndClock = new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "numeric", minute: "2-digit" });
const date = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

const day = 24 * 3600;

/** Draws a word's uses over time as bars. `reading` names the peak, or the bar under the pointer. */
export function drawChart(svg: SVGSVGElement, reading: HTMLElement, { points, stepSeconds }: WordHistory): void {
  const span = points.length * stepSeconds;
  const moment = stepSeconds >= day ? date : span > 2 * 3600 ? dayAndClock : clock;
  const describe = (point: { time: string; count: number }) =>
    `${formatCount(point.count)} · ${moment.format(new Date(point.time))}`;
  const peak = points.reduce((best, point) => (point.count > best.count ? point : best), { time: "", count: 0 });
  const summary = peak.count ? `Peak: ${describe(peak)}` : "Not used in the time charted";
  setText(reading, summary);

  const x = scaleBand(points.keys(), [0, width]).paddingInner(points.length > 80 ? 0 : 0.22);
  const barHeight = scaleLinear([0, peak.count || 1], [1.5, floor]);
  const chart = select(svg)
    .attr("viewBox", `0 0 ${width} ${height}`)
    .attr("aria-label", `Uses over time. ${summary}`)
    .on("pointerleave", () => setText(reading, summary))
    .on("pointermove", ({ clientX }: PointerEvent) => {
      const box = svg.getBoundingClientRect();
      const point = points[Math.floor(((clientX - box.left) / box.width) * points.length)];
      if (point) setText(reading, describe(point));
    });
  chart
    .selectAll("rect")
    .data(points)
    .join("rect")
    .classed("unused", ({ count }) => count === 0)
    .attr("x", (_, index) => x(index) ?? 0)
    .attr("y", ({ count }) => floor - barHeight(count))
    .attr("width", x.bandwidth())
    .attr("height", ({ count }) => barHeight(count))
    .attr("rx", Math.min(2, x.bandwidth() / 3));

  const start = points[0] && (span > 2 * day ? date : moment).format(new Date(points[0].time));
  chart
    .selectAll("text")
    .data(start ? [start, "now"] : [])
    .join("text")
    .attr("x", (_, index) => index * width)
    .attr("y", height - 2)
    .attr("text-anchor", (_, index) => (index ? "end" : "start"))
    .text((text) => text);
}
