export const fontWeight = 600;

const systemFonts = "system-ui, sans-serif";
const measuredSize = 100;
const rememberedShapes = 4000;

/** The box around a text's ink, in ems. */
export interface Shape {
  width: number;
  height: number;
  /** From the box's centre to the text's anchor: the middle of its baseline. */
  anchorX: number;
  anchorY: number;
}

export function drawingContext(canvas = document.createElement("canvas")): CanvasRenderingContext2D {
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  // As in the SVG: without hinting, a text's shape is the same at every size.
  context.textRendering = "geometricPrecision";
  context.textAlign = "center";
  return context;
}

/** Fonts that have all arrived, so that what was measured in them stays true. */
export class Typeface {
  private readonly context = drawingContext();
  private readonly shapes = new Map<string, Shape>();

  constructor(readonly family = systemFonts) {
    this.context.font = `${fontWeight} ${measuredSize}px ${family}`;
  }

  measure(text: string): Shape {
    const known = this.shapes.get(text);
    if (known) return known;
    const ink = this.context.measureText(text);
    const [left, right] = [ink.actualBoundingBoxLeft / measuredSize, ink.actualBoundingBoxRight / measuredSize];
    const [up, down] = [ink.actualBoundingBoxAscent / measuredSize, ink.actualBoundingBoxDescent / measuredSize];
    const shape = { width: left + right, height: up + down, anchorX: (left - right) / 2, anchorY: (up - down) / 2 };
    if (this.shapes.size >= rememberedShapes) this.shapes.clear();
    this.shapes.set(text, shape);
    return shape;
  }
}

/** The page's own font, once both of its files (Latin and extended Latin) are there. */
export async function loadOwnTypeface(): Promise<Typeface> {
  await document.fonts.load(`${fontWeight} 1em "Outfit Variable"`, "aā");
  return new Typeface(`"Outfit Variable", ${systemFonts}`);
}
