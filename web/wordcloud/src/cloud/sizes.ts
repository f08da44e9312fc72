import { type Entry, label, weight } from "../words";
import type { Shape, Typeface } from "./typeface";

export interface Size {
  width: number;
  height: number;
}

export interface SizedWord {
  word: string;
  label: string;
  shape: Shape;
  /** The font size. */
  size: number;
}

export const smallestSize = 13;

const fewestWords = 12;
const mostWords = 150;
const areaPerWord = 2700;
/** The share of the stage that words take. The rest rounds the cloud and lets words grow. */
const fill = 0.62;
/** The ratio of largest to smallest type that is aimed at. */
const contrast = 7;

const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/** The room that a word takes: its ink and a margin, wider at the sides so that words do not read as one. */
export function footprint(shape: Shape, size: number): Size {
  return {
    width: Math.ceil((shape.width + 0.12) * size + 7),
    height: Math.ceil((shape.height + 0.08) * size + 4),
  };
}

/** Picks as many of the leading words as suit the stage, and font sizes with which they fill it. */
export function sizeWords(ranked: Entry[], stage: Size, typeface: Typeface): SizedWord[] {
  const area = stage.width * stage.height;
  const shown = ranked.slice(0, clamp(Math.round(area / areaPerWord), fewestWords, mostWords));
  const weights = shown.map((entry) => Math.max(weight(entry), Number.EPSILON));
  const heaviest = Math.max(...weights);
  // Close counts are drawn in proportion; counts that are far apart are brought nearer.
  const exponent = clamp(Math.log(contrast) / Math.log(heaviest / Math.min(...weights)), 0.45, 1);
  const words = shown.map(({ word }, rank) => {
    const text = label(word);
    const shape = typeface.measure(text);
    const limit = Math.min((0.88 * stage.width) / (shape.width + 0.2), (0.5 * stage.height) / (shape.height + 0.2));
    return { word, label: text, shape, limit, share: ((weights[rank] ?? 0) / heaviest) ** exponent };
  });
  const sized = (largest: number): SizedWord[] =>
    words.map(({ limit, share, ...word }) => ({
      ...word,
      size: Math.min(Math.max(largest * share, smallestSize), limit),
    }));

  // A long leader is held back by the stage's width, and the others must not outgrow it.
  const ceiling = Math.min(Math.sqrt(area) / 4.8, Math.max(words[0]?.limit ?? 0, 2 * smallestSize));
  let [low, high] = [0, ceiling];
  while (high - low > 0.25) {
    const middle = (low + high) / 2;
    if (covered(sized(middle)) > fill * area) high = middle;
    else low = middle;
  }
  return sized(low);
}

function covered(words: SizedWord[]): number {
  return words.reduce((sum, { shape, size }) => {
    const { width, height } = footprint(shape, size);
    return sum + width * height;
  }, 0);
}
