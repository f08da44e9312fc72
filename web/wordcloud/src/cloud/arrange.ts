import type { Board, Point, Spot } from "./board";
import { footprint, type Size, type SizedWord, smallestSize } from "./sizes";

/** A word with the centre of its ink. */
export interface PlacedWord extends SizedWord, Point {}

interface Candidate extends SizedWord {
  /** Where the word has been so far. */
  home?: Point;
  spot?: Spot | null;
}

/** This many words choose their place before all others. */
const leaders = 8;
/** A smaller change of size is not shown: it would keep the whole cloud trembling. */
const sizeTolerance = 0.06;
/** A leader that changes its size also moves this much of the way to the centre. */
const pull = 0.05;
const centre = { x: 0, y: 0 };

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
  const words = ranked.map((word, rank) => remember(word, before.get(word.word), rank < leaders));
  board.reset(stage);
  let othersSeated = false;
  for (const [rank, word] of words.entries()) {
    if (rank >= leaders && !othersSeated) {
      yield* seatAtHome(board, words.slice(rank));
      othersSeated = true;
    }
    word.spot ??= search(board, word);
    yield;
    if (word.spot) continue;

    // The words that rank lower make room, and then take back what is left.
    for (const lower of words.slice(rank + 1)) {
      if (lower.spot) board.free(lower.spot);
      lower.spot = null;
    }
    if (othersSeated) word.spot = search(board, word);
    othersSeated = false;
    while (!word.spot && word.size > smallestSize) {
      yield;
      word.size = Math.max(word.size * 0.85, smallestSize);
      word.spot = search(board, word);
    }
    if (!word.spot) break;
  }
  return words.flatMap(({ spot, word, label, shape, size }) =>
    spot ? [{ word, label, shape, size, x: spot.x, y: spot.y }] : [],
  );
}

function remember(word: SizedWord, was: PlacedWord | undefined, leader: boolean): Candidate {
  if (!was) return { ...word };
  if (Math.abs(word.size / was.size - 1) < sizeTolerance) return { ...word, size: was.size, home: was };
  return { ...word, home: leader ? { x: was.x * (1 - pull), y: was.y * (1 - pull) } : was };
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

function search(board: Board, word: Candidate): Spot | null {
  return board.placeAnywhere(footprint(word.shape, word.size), word.home ?? centre);
}
