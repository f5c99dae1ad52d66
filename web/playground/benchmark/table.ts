// The benchmark's button and table.

import { byId, element } from "../shared/dom.ts";
import { duration } from "../shared/format.ts";
import type { Timing, Workload } from "./measure.ts";
import type { Progress } from "./worker.ts";

const RATE = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function offerBenchmark(): void {
  const button = byId("bench");
  const idleLabel = button.textContent;
  let running: AbortController | undefined;
  button.onclick = () => {
    if (running) return running.abort();
    running = new AbortController();
    button.textContent = "Stop";
    running.signal.addEventListener("abort", () => {
      button.textContent = idleLabel;
      running = undefined;
    });
    fillTable(running);
  };
}

/** Aborts `run` at the end, and stops if it is aborted before. */
function fillTable(run: AbortController): void {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  let status: HTMLElement | undefined;
  const settle = (cells: HTMLElement[]): void => {
    status?.replaceWith(...cells);
    status = undefined;
  };
  const end = (failure?: string): void => {
    if (failure) byId("rows").append(element("tr", {}, remark(`The benchmark did not run: ${failure}`, 4)));
    run.abort();
  };
  run.signal.addEventListener("abort", () => {
    worker.terminate();
    settle([remark("Stopped")]);
  });
  worker.onerror = () => end("its script did not load");
  worker.onmessage = ({ data }: MessageEvent<Progress>) => {
    if (data.type === "started")
      byId("rows").append(element("tr", {}, title(data.workload), (status = remark("Running…"))));
    else if (data.type === "timed") settle(figures(data.timing));
    else if (data.type === "untimed") settle([remark(`No time: ${data.message}`)]);
    else end(data.failure);
  };
  byId("timings").hidden = false;
  byId("rows").replaceChildren();
}

function title({ name, formula }: Workload): HTMLElement {
  return element("td", {}, name.replaceAll("_", " "), element("code", {}, formula));
}

function figures({ shape, steps, ms, elementsPerSecond }: Timing): HTMLElement[] {
  const input = shape.join(" × ") + (steps > 1 ? `, ${steps} steps` : "");
  return [input, duration(ms), RATE.format(elementsPerSecond)].map((text) => element("td", {}, text));
}

function remark(text: string, colSpan = 3): HTMLElement {
  return element("td", { colSpan }, text);
}
