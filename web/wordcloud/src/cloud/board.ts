import CloudLayout, { type CloudSprite, type PlacedSprite, type StrategyFactory } from "d3-cloud";
import type { Size } from "./sizes";
import { drawingContext } from "./typeface";

export interface Point {
  x: number;
  y: number;
}

export type Spot = PlacedSprite;

const centre = { x: 0, y: 0 };
const searchSpacing = 6;
const alike = 1.08;
const rememberedSprites = 2000;

/**
 * Keeps track of the free room on the stage, whose centre is 0, 0. Words are placed as solid
 * boxes, not as glyphs: none ends up inside another's letters, and each is easy to click.
 */
export class Board {
  private readonly layout = new CloudLayout().overflow(false).random(() => 0);
  private readonly sprites = new Map<string, CloudSprite | null>();
  private readonly solid = document.createElement("canvas");
  /** How many points each search has gone through, since room was last freed. */
  private searches: (Size & { tried: number })[] = [];

  constructor() {
    this.solid.width = this.solid.height = 1;
    drawingContext(this.solid).fillRect(0, 0, 1, 1);
  }

  reset({ width, height }: Size): void {
    this.layout.clear().size([width, height]);
    this.searches = [];
    // d3-cloud places a box only next to the extent of those before it.
    // Lines along two edges make that extent the whole stage.
    this.placeWithin(1, { width, height: 1 }, { x: 0, y: -height });
    this.placeWithin(1, { width: 1, height: height - 1 }, { x: -width, y: height });
  }

  placeWithin(reach: number, box: Size, at: Point): Spot | null {
    return this.place(box, at, (start) => {
      const spacing = Math.max(2, reach / 12);
      let tried = 0;
      return () => (tried > seedsWithin(reach, spacing) ? null : sunflower(start, tried++, spacing));
    });
  }

  /** Finds the gap that is nearest to the centre, on ellipses of the stage's shape. */
  placeCentrally(box: Size): Spot | null {
    // Where a box of about this size or less has found no room, this one need not look.
    const fits = (other: Size) => other.width <= box.width * alike && other.height <= box.height * alike;
    let tried = Math.max(0, ...this.searches.filter(fits).map((search) => search.tried));
    const skipped = tried;
    const spot = this.place(box, centre, (_, { size: [width, height], aspectRatio }) => {
      const last = seedsWithin(Math.sqrt((width * height) / 2), searchSpacing);
      return () => (tried > last ? null : sunflower(centre, tried++, searchSpacing, Math.sqrt(aspectRatio)));
    });
    if (spot && tried > skipped) this.searches.push({ ...box, tried });
    return spot;
  }

  free(spot: Spot): void {
    this.layout.erase(spot);
    this.searches = [];
  }

  private place(box: Size, { x, y }: Point, strategy: StrategyFactory): Spot | null {
    const key = `${box.width}×${box.height}`;
    if (this.sprites.size >= rememberedSprites) this.sprites.clear();
    const sprite = this.sprites.get(key) ?? this.layout.getSprite(this.solid, box);
    this.sprites.set(key, sprite);
    return sprite && this.layout.place(sprite, { x, y, strategy });
  }
}

const goldenAngle = Math.PI * (3 - Math.sqrt(5));

/** The n-th of points that spread evenly outwards, like a sunflower's seeds. */
function sunflower(middle: Point, n: number, spacing: number, stretch = 1): Point {
  const radius = spacing * Math.sqrt(n / Math.PI);
  return {
    x: Math.round(middle.x + radius * Math.cos(n * goldenAngle) * stretch),
    y: Math.round(middle.y + (radius * Math.sin(n * goldenAngle)) / stretch),
  };
}

const seedsWithin = (radius: number, spacing: number) => Math.PI * (radius / spacing) ** 2;
