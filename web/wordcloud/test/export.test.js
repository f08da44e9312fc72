import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { hasText, inOwnFont, shows, startMock, visit } from "./support/page.js";

const markup = ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "]]>&amp;\"'", "</svg>$&"];

async function download(page, format) {
  await page.getByRole("button", { name: "Export" }).click();
  const [file] = await Promise.all([page.waitForEvent("download"), page.locator("#export").getByText(format).click()]);
  return { name: file.suggestedFilename(), content: await readFile(await file.path()) };
}

/** Leaves Hubbub and its policy, to read a file as another program would. */
async function elsewhere(page, read, file) {
  await page.goto("about:blank");
  return page.evaluate(read, file);
}

test("chat text stays text in the page and in the SVG", async (t) => {
  const counts = Object.fromEntries([...markup, "bell\u0007\vtab"].map((word, rank) => [word, 9 - rank]));
  const mock = await startMock(t, counts, { rooms: [{ id: "r", name: "<i>room</i>", count: 1 }] });
  const page = await visit(t, mock.url);
  const labels = [...markup, "bell tab"];
  await inOwnFont(page);
  await shows(page, ...labels);
  await hasText(page, "#ranking bdi", labels);
  await hasText(page, "#pickers option", ["All rooms", "#<i>room</i>"]);

  const { name, content } = await download(page, "SVG");
  assert.equal(name, "hubbub-top-all.svg");
  const svg = await elsewhere(
    page,
    (source) => {
      const { documentElement: root } = new DOMParser().parseFromString(source, "image/svg+xml");
      return {
        namespace: root.namespaceURI,
        tags: [...new Set([...root.querySelectorAll("*")].map((element) => element.localName))],
        texts: [...root.querySelectorAll("text")].map((text) => text.textContent),
      };
    },
    `${content}`,
  );
  assert.deepEqual(svg, { namespace: "http://www.w3.org/2000/svg", tags: ["rect", "text", "style"], texts: labels });
  assert.deepEqual([...new Set(`${content}`.match(/url\(.{15}/g))], ["url(data:font/woff2"]);
});

test("the PNG shows the word in its colour on the page's background", async (t) => {
  const page = await visit(t, (await startMock(t, { tea: 5 })).url, { colorScheme: "dark" });
  await shows(page, "tea");
  const want = await page.$eval("#cloud text", (text) => [
    getComputedStyle(document.body).backgroundColor,
    getComputedStyle(text).fill,
  ]);
  const { content } = await download(page, "PNG");
  const commonest = await elsewhere(
    page,
    async (base64) => {
      const image = Object.assign(new Image(), { src: `data:image/png;base64,${base64}` });
      await image.decode();
      const context = new OffscreenCanvas(400, 240).getContext("2d");
      context.drawImage(image, 0, 0, 400, 240);
      const { data } = context.getImageData(0, 0, 400, 240);
      const pixels = Array.from({ length: 400 * 240 }, (_, i) => `rgb(${data.subarray(4 * i, 4 * i + 3).join(", ")})`);
      const byColour = Object.values(Object.groupBy(pixels, String)).sort((a, b) => b.length - a.length);
      return byColour.slice(0, 2).map(([colour]) => colour);
    },
    content.toString("base64"),
  );
  assert.deepEqual(commonest, want);
});

test("a spreadsheet finds only text in the CSV's words", async (t) => {
  const cells = [
    ["größe", "größe"],
    ["e-mail", "e-mail"],
    ['a,"b"', '"a,""b"""'],
    ["=1+1", "'=1+1"],
    ["+1", "'+1"],
    ["-2", "'-2"],
    ["@sum(a1)", "'@sum(a1)"],
    [" =1", "' =1"],
    ["\t=1", "'\t'=1"],
    ["x;=1+1", "x;'=1+1"],
    ["007", "'007"],
    ["1e5", "'1e5"],
    ["true", "'true"],
  ];
  const mock = await startMock(t, Object.fromEntries(cells.map(([word]) => [word, 3])));
  const page = await visit(t, `${mock.url}?room=dev&window=7d`);
  const { name, content } = await download(page, "CSV");
  assert.equal(name, "hubbub-dev-top-7d.csv");
  assert.equal(`${content}`, `\uFEFFword,count\n${cells.map(([, cell]) => `${cell},3\n`).join("")}`);
  assert.ok(mock.requests.includes("/api/words?room=dev&window=7d"));
});
