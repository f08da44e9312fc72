/** The element of index.html that `selector` names. */
export function find<E extends Element = HTMLElement>(selector: string, within: ParentNode = document): E {
  const element = within.querySelector<E>(selector);
  if (!element) throw new Error(`the page lacks ${selector}`);
  return element;
}

/** Leaves equal text alone: rewriting it costs a layout, and screen readers repeat it. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export const nextFrame = (): Promise<number> => new Promise(requestAnimationFrame);

export const pause = (milliseconds: number): Promise<void> => new Promise((done) => setTimeout(done, milliseconds));

/** Runs `task` now and then `milliseconds` after each run, while the tab shows, until `signal` aborts. */
export async function poll(milliseconds: number, task: () => Promise<void>, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted) {
    await task();
    await pause(milliseconds);
    await nextFrame();
  }
}
