import { find } from "../dom";
import { pageParameters, withParameters } from "../view";
import { Pipeline } from "./pipeline";

const idleMilliseconds = 2500;

const root = document.documentElement;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

const isOn = (name: string) => !["0", "false", "no", "off"].includes(pageParameters().get(name)?.toLowerCase() ?? "0");

/** Theme, wall mode and the pipeline panel. They live in the URL too, so that a kiosk needs only a link. */
export function setUpDisplay(): void {
  const pipeline = new Pipeline();
  const pipelineButton = find("#toggle-pipeline");
  const apply = () => {
    root.dataset.theme = pageParameters().get("theme")?.toLowerCase() ?? "";
    root.classList.toggle("wall", isOn("wall"));
    pipeline.setVisible(isOn("pipeline"));
    pipelineButton.ariaExpanded = `${isOn("pipeline")}`;
  };
  const change = (parameters: Record<string, string>) => {
    history.replaceState(null, "", withParameters(location.href, parameters));
    apply();
  };
  addEventListener("popstate", apply);
  apply();

  pipelineButton.addEventListener("click", () => change({ pipeline: isOn("pipeline") ? "" : "1" }));
  find("#toggle-theme").addEventListener("click", () => {
    const system = prefersDark.matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    change({ theme: next === system ? "" : next });
  });
  setUpWall((on) => change({ wall: on ? "1" : "" }));
}

function setUpWall(setWall: (on: boolean) => void): void {
  const [enterButton, leaveButton] = [find("#enter-wall"), find("#leave-wall")];
  const leave = () => {
    if (!isOn("wall")) return;
    setWall(false);
    enterButton.focus();
    if (document.fullscreenElement) void document.exitFullscreen();
  };
  enterButton.addEventListener("click", () => {
    setWall(true);
    // Where there is no full screen, as on an iPhone, wall mode fills the window.
    if (document.fullscreenEnabled) void root.requestFullscreen();
  });
  leaveButton.addEventListener("click", leave);
  document.addEventListener("fullscreenchange", () => {
    if (!document.fullscreenElement) leave();
  });

  // A wall screen must not go to sleep. The lock ends when the tab is hidden, and may be refused.
  let awake: Promise<WakeLockSentinel | undefined> | undefined;
  const keepAwake = () => {
    void awake?.then((lock) => lock?.release());
    awake = isOn("wall") && !document.hidden ? navigator.wakeLock?.request().catch(() => undefined) : undefined;
  };
  document.addEventListener("visibilitychange", keepAwake);
  document.addEventListener("fullscreenchange", keepAwake);
  keepAwake();

  let idleTimer = 0;
  const stir = () => {
    root.classList.add("stirred");
    clearTimeout(idleTimer);
    idleTimer = setTimeout(() => root.classList.remove("stirred"), idleMilliseconds);
  };
  addEventListener("pointermove", stir);
  addEventListener("pointerdown", stir);
}
