import type { Board, Point, Spot } from "./board";
import { footprint, type Size, type SizedWord, smallestSize } from "./sizes";

/** A word with the centre of its ink. */
export interface PlacedWord extends SizedWord, Point {}

interface Candidate extends SizedWord {
  /** Where the word has been so far. */
  home?: Point;
  spot?: Spot | null;
}

/**
 * The ranks at which tiers end. A tier is placed before the next, so large words push
 * small ones aside and keep to the middle. Within a tier, no word pushes another.
 */
const tierEnds = [1, 3, 8, 20, 50];
/** A smaller change of size is not shown: it would keep the whole cloud trembling. */
const sizeTolerance = 0.07;
/** A word that changes its size also moves this much of the way to the centre. */
const pull = 0.04;

/**
 * Places ranked words so that they do not overlap and stay where they were in `before`,
 * as far as possible. No word is left out while one that ranks lower is shown.
 * It yields after each search, so that the caller can spread the work over frames.
 */
export function* arrange(
  board: Board,
  stage: Size,
  ranked: SizedWord[],
  before: ReadonlyMap<string, PlacedWord>,
): Generator<void, PlacedWord[]> {
  const words = ranked.map((word) => remember(word, before.get(word.word)));
  board.reset(stage);
  let seatedUpTo = 0;
  for (const [rank, word] of words.entries()) {
    if (rank >= seatedUpTo) {
      seatedUpTo = tierEnds.find((end) => end > rank) ?? words.length;
      yield* seatAtHome(board, words.slice(rank, seatedUpTo));
    }
    word.spot ??= yield* search(board, word);
    if (word.spot) continue;

    // The words that rank lower make room, and then take back what is left.
    for (const lower of words.slice(rank + 1)) {
      if (lower.spot) board.free(lower.spot);
      lower.spot = null;
    }
    seatedUpTo = 0;
    word.spot = yield* search(board, word);
    while (!word.spot && word.size > smallestSize) {
      word.size = Math.max(word.size * 0.85, smallestSize);
      word.spot = yield* search(board, word);
    }
    if (!word.spot) break;
  }
  return words.flatMap(({ spot, word, label, shape, size }) =>
    spot ? [{ word, label, shape, size, x: spot.x, y: spot.y }] : [],
  );
}

function remember(word: SizedWord, was: PlacedWord | undefined): Candidate {
  if (!was) return { ...word };
  if (Math.abs(word.size / was.size - 1) < sizeTolerance) return { ...word, size: was.size, home: was };
  return { ...word, home: { x: was.x * (1 - pull), y: was.y * (1 - pull) } };
}

/** Those whose exact place is free go first, so that one word's step aside does not push all others. */
function* seatAtHome(board: Board, words: Candidate[]): Generator<void> {
  for (const slack of [0, 1]) {
    for (const word of words) {
      if (word.spot || !word.home) continue;
      word.spot = board.placeWithin(slack * (word.size + 8), footprint(word.shape, word.size), word.home);
      yield;
    }
  }
}

/** A word that has no place, or has lost it, takes the gap that is nearest to the centre. */
function* search(board: Board, word: Candidate): Generator<void, Spot | null> {
  yield;
  return board.placeCentrally(footprint(word.shape, word.size));
}
