import { select } from "d3-selection";
import "d3-transition";
import { colour } from "../words";
import type { PlacedWord } from "./arrange";
import { type Size, smallestSize } from "./sizes";
import { fontWeight, type Typeface } from "./typeface";

/** One finished arrangement. */
export interface Scene {
  stage: Size;
  typeface: Typeface;
  words: Map<string, PlacedWord>;
}

// One after the other, so that words do not run through each other:
// some fade out, some glide, some fade in.
const fadeMilliseconds = 220;
const glideStart = 120;
const glideMilliseconds = 420;
const arrivalStart = 440;

/** The middle of a word's baseline. */
export function anchor({ x, y, shape, size }: PlacedWord): [number, number] {
  return [x + shape.anchorX * size, y + shape.anchorY * size];
}

/** Small words step back a little. */
export const opacity = (word: PlacedWord): number => Math.min(1, 0.74 + (word.size / smallestSize - 1) * 0.2);

function transform(word: PlacedWord, scale = 1): string {
  const [x, y] = anchor(word);
  return `translate(${x.toFixed(1)},${y.toFixed(1)})${scale === 1 ? "" : ` scale(${scale})`}`;
}

function put(text: SVGTextElement, word: PlacedWord) {
  return select(text).attr("font-size", word.size.toFixed(2)).attr("transform", transform(word));
}

/** Shows `scene`, moving on from `before` if given. Returns how many milliseconds the movement takes. */
export function draw(svg: SVGSVGElement, scene: Scene, before?: Scene): number {
  const { width, height } = scene.stage;
  const texts = select(svg)
    .attr("viewBox", `${-width / 2} ${-height / 2} ${width} ${height}`)
    .attr("font-family", scene.typeface.family)
    .attr("font-weight", fontWeight)
    .attr("text-anchor", "middle")
    .attr("text-rendering", "geometricPrecision")
    .selectAll<SVGTextElement, PlacedWord>("text")
    .interrupt()
    .data(scene.words.values(), ({ word }) => word);

  const leaving = texts.exit();
  if (before) leaving.transition().duration(fadeMilliseconds).attr("fill-opacity", 0).remove();
  else leaving.remove();

  let moving = !leaving.empty();
  texts
    .enter()
    .append("text")
    .text((word) => word.label)
    .style("fill", ({ word }) => colour(word))
    .merge(texts)
    .each(function (word) {
      const was = before?.words.get(word.word);
      if (!before || (was?.x === word.x && was.y === word.y && was.size === word.size)) {
        put(this, word).attr("fill-opacity", opacity(word));
        return;
      }
      moving = true;
      if (!was) arrive(this, word, before.words.size ? arrivalStart : 0);
      else if (Math.hypot(word.x - was.x, word.y - was.y) > 1.5 * word.size + 12) jump(this, word);
      else glide(this, word, was);
    });
  return before && moving ? arrivalStart + fadeMilliseconds : 0;
}

function arrive(text: SVGTextElement, word: PlacedWord, delay: number): void {
  put(text, word)
    .attr("fill-opacity", 0)
    .transition()
    .delay(delay)
    .duration(fadeMilliseconds)
    .attr("fill-opacity", opacity(word));
}

/** A word that must go far fades out and in again, and does not fly across the others. */
function jump(text: SVGTextElement, word: PlacedWord): void {
  select(text)
    .transition()
    .duration(fadeMilliseconds)
    .attr("fill-opacity", 0)
    .on("end", () => arrive(text, word, arrivalStart - fadeMilliseconds));
}

/** Scales the text, as a new font size in every frame would have it shaped again each time. */
function glide(text: SVGTextElement, word: PlacedWord, was: PlacedWord): void {
  put(text, word)
    .attr("transform", transform(was, was.size / word.size))
    .transition()
    .delay(glideStart)
    .duration(glideMilliseconds)
    .attr("transform", transform(word))
    .attr("fill-opacity", opacity(word));
}
