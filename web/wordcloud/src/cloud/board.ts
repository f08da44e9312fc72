import CloudLayout, { type CloudSprite, type PlacedSprite, type StrategyFactory } from "d3-cloud";
import type { Size } from "./sizes";
import { drawingContext } from "./typeface";

export interface Point {
  x: number;
  y: number;
}

export type Spot = PlacedSprite;

const rememberedSprites = 2000;

/**
 * Keeps track of the free room on the stage, whose centre is 0, 0. Words are placed as solid
 * boxes, not as glyphs: none ends up inside another's letters, and each is easy to click.
 */
export class Board {
  private readonly layout = new CloudLayout().overflow(false).random(() => 0);
  private readonly sprites = new Map<string, CloudSprite | null>();
  private readonly solid = document.createElement("canvas");

  constructor() {
    this.solid.width = this.solid.height = 1;
    drawingContext(this.solid).fillRect(0, 0, 1, 1);
  }

  reset({ width, height }: Size): void {
    this.layout.clear().size([width, height]);
    // d3-cloud places a box only next to the extent of those before it.
    // Lines along two edges make that extent the whole stage.
    this.placeAnywhere({ width, height: 1 }, { x: 0, y: -height });
    this.placeAnywhere({ width: 1, height: height - 1 }, { x: -width, y: height });
  }

  placeWithin(reach: number, box: Size, at: Point): Spot | null {
    return this.place(box, at, nearby(reach));
  }

  placeAnywhere(box: Size, near: Point): Spot | null {
    return this.place(box, near, anywhere);
  }

  free(spot: Spot): void {
    this.layout.erase(spot);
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

/** Tries points outwards from the start, evenly spread like a sunflower's seeds. */
function sunflower(start: Point, reach: number, spacing: number, stretch = 1): () => Point | null {
  let tried = 0;
  return () => {
    const radius = spacing * Math.sqrt(tried / Math.PI);
    const angle = goldenAngle * tried++;
    if (radius > reach) return null;
    return {
      x: Math.round(start.x + radius * Math.cos(angle) * stretch),
      y: Math.round(start.y + (radius * Math.sin(angle)) / stretch),
    };
  };
}

const nearby =
  (reach: number): StrategyFactory =>
  (start) =>
    sunflower(start, reach, Math.max(2, reach / 12));

const anywhere: StrategyFactory = (start, { size: [width, height], aspectRatio }) => {
  const stretch = Math.sqrt(aspectRatio);
  const toFarCorner = Math.hypot((Math.abs(start.x) + width / 2) / stretch, (Math.abs(start.y) + height / 2) * stretch);
  return sunflower(start, toFarCorner, 6, stretch);
};
