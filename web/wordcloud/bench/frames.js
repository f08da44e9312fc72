// Frames per second of the page while a chat is imported: npm run bench [-- FILE]
// Hubbub, the import and Chromium, which paints without a GPU, all share this machine.
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "../test/support/browser.js";
import { checkout, startHubbub } from "../test/support/hubbub.js";

const [named] = process.argv.slice(2);
const file = named ? resolve(process.env.INIT_CWD ?? "", named) : join(checkout, "../shared/data/chat.jsonl.gz");
const limitMilliseconds = 100_000;
/** The cloud is still moving when the last count has arrived. */
const lastMoveMilliseconds = 1000;

function record() {
  const log = { frames: [], redraws: 0 };
  const frame = () => {
    log.frames.push(performance.now());
    requestAnimationFrame(frame);
  };
  requestAnimationFrame(frame);
  const cloud = document.querySelector("#cloud");
  new MutationObserver(() => log.redraws++).observe(cloud, { attributeFilter: ["viewBox"] });
  return log;
}

async function drained(url) {
  for (const deadline = Date.now() + limitMilliseconds; Date.now() < deadline; await sleep(250)) {
    if ((await (await fetch(`${url}api/status`)).json()).lag === 0) return;
  }
  throw new Error(`Hubbub had not caught up after ${limitMilliseconds / 1000} s.`);
}

function report({ frames, redraws }, words) {
  const seconds = (frames.at(-1) - frames[0]) / 1000;
  const gaps = frames.slice(1).map((time, index) => time - frames[index]);
  gaps.sort((a, b) => a - b);
  const inSecondFrom = (start) => frames.filter((time) => time > start && time <= start + 1000).length;
  const worst = Math.min(...frames.filter((time) => time + 1000 <= frames.at(-1)).map(inSecondFrom));
  console.log(
    `${(gaps.length / seconds).toFixed(1)} frames/s over ${seconds.toFixed(1)} s; ${worst} in the worst second`,
  );
  console.log(
    `frame time: p99 ${gaps[Math.floor(gaps.length * 0.99)].toFixed(0)} ms, longest ${gaps.at(-1).toFixed(0)} ms`,
  );
  console.log(`${redraws} arrangements, ending with ${words} words, in a window of 1920 × 1080`);
}

const browser = await launch();
let hubbub;
try {
  hubbub = await startHubbub();
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  await page.goto(hubbub.url);
  await page.getByText("No words yet").waitFor();
  const log = await page.evaluateHandle(record);
  await hubbub.import(file);
  await drained(hubbub.url);
  await sleep(lastMoveMilliseconds);
  report(await log.jsonValue(), await page.locator("#cloud text").count());
} finally {
  await browser.close();
  await hubbub?.stop();
}
