import { create, selectAll } from "d3-selection";
import type { PlacedWord } from "../cloud/arrange";
import { anchor, opacity, type Scene } from "../cloud/draw";
import { drawingContext, fontWeight } from "../cloud/typeface";

const margin = 24;
const pngLongestSide = 3200;

/** The scene with a margin, in the colours that the page has now. */
function picture({ stage, words }: Scene) {
  const fills = new Map<string, string>();
  selectAll<SVGTextElement, PlacedWord>("#cloud text").each(function ({ word }) {
    fills.set(word, getComputedStyle(this).fill);
  });
  const [width, height] = [stage.width + 2 * margin, stage.height + 2 * margin];
  return {
    width,
    height,
    background: getComputedStyle(document.body).backgroundColor,
    texts: [...words.values()].map((word) => {
      const [x, y] = anchor(word);
      return { ...word, x: x + width / 2, y: y + height / 2, fill: fills.get(word.word) ?? "", alpha: opacity(word) };
    }),
  };
}

export async function toSvg(scene: Scene): Promise<Blob> {
  const { width, height, background, texts } = picture(scene);
  const svg = create("svg")
    .attr("viewBox", `0 0 ${width} ${height}`)
    .attr("width", width)
    .attr("height", height)
    .attr("font-family", scene.typeface.family)
    .attr("font-weight", fontWeight)
    .attr("text-anchor", "middle")
    .attr("text-rendering", "geometricPrecision");
  svg.append("rect").attr("width", width).attr("height", height).attr("fill", background);
  svg
    .selectAll("text")
    .data(texts)
    .join("text")
    .attr("x", ({ x }) => x.toFixed(1))
    .attr("y", ({ y }) => y.toFixed(1))
    .attr("font-size", ({ size }) => size.toFixed(2))
    .attr("fill", ({ fill }) => fill)
    .attr("fill-opacity", ({ alpha }) => alpha.toFixed(2))
    .text(({ label }) => label);
  // The style joins as text: as an element, the page's own policy would object to it.
  const markup = new XMLSerializer().serializeToString(svg.node() as SVGSVGElement);
  const style = `<style>${await embeddedFonts()}</style>`;
  return new Blob([markup.replace(/<\/svg>$/, () => `${style}</svg>`)], { type: "image/svg+xml" });
}

/** The page's font faces with their files inside, so that the drawing looks the same elsewhere. */
async function embeddedFonts(): Promise<string> {
  const faces = [...document.styleSheets]
    .flatMap((sheet) => [...sheet.cssRules])
    .filter((rule) => rule instanceof CSSFontFaceRule);
  const rules = faces.map(async ({ cssText, parentStyleSheet }) => {
    const [reference = "", path = ""] = cssText.match(/url\("?([^")]+)"?\)/) ?? [];
    const response = await fetch(new URL(path, parentStyleSheet?.href ?? location.href));
    if (!response.ok) throw new Error(`The font could not be loaded (status ${response.status}).`);
    const bytes = new Uint8Array(await response.arrayBuffer());
    const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
    return cssText.replace(reference, `url(data:font/woff2;base64,${base64})`);
  });
  return (await Promise.all(rules)).join("\n");
}

export function toPng(scene: Scene): Promise<Blob> {
  const { width, height, background, texts } = picture(scene);
  const scale = pngLongestSide / Math.max(width, height);
  const canvas = document.createElement("canvas");
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  const context = drawingContext(canvas);
  context.fillStyle = background;
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (const { label, x, y, size, fill, alpha } of texts) {
    context.font = `${fontWeight} ${size * scale}px ${scene.typeface.family}`;
    context.fillStyle = fill;
    context.globalAlpha = alpha;
    context.fillText(label, x * scale, y * scale);
  }
  return new Promise((resolve, reject) => {
    canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error("The picture could not be made."))));
  });
}
