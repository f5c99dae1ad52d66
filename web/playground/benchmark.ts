// The benchmark's button and table.

import { type Device, open } from "gridstride";

import workloads from "../../benches/workloads.json";
import { byId, duration, element, messageOf } from "./dom.ts";
import { measure, type Workload } from "./measure.ts";
import type { Picture } from "./picture.ts";

const RATE = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function offerBenchmark(device: Device, picture: Picture): void {
  const button = byId<HTMLButtonElement>("bench");
  const idleLabel = button.textContent;
  let running: AbortController | undefined;
  button.disabled = false;
  button.onclick = async () => {
    if (running) return running.abort();
    const { signal } = (running = new AbortController());
    button.textContent = "Stop";
    await picture.pauseFor(() => fillTable(device, signal));
    button.textContent = idleLabel;
    running = undefined;
  };
}

async function fillTable(device: Device, signal: AbortSignal): Promise<void> {
  const cpu = await open({ backend: "cpu" });
  byId("results").hidden = false;
  byId("rows").replaceChildren();
  for (const workload of workloads as Workload[]) {
    if (signal.aborted) break;
    const title = workload.name.replaceAll("_", " ");
    const status = element("td", { colSpan: 3 }, "Running…");
    byId("rows").append(element("tr", {}, element("td", {}, title, element("code", {}, workload.formula)), status));
    // The CPU backend never returns to the event loop by itself.
    await new Promise((resolve) => setTimeout(resolve, 20));
    try {
      const { shape, steps, ms, elementsPerSecond } = await measure(device, cpu, workload);
      const cells = [
        shape.join(" × ") + (steps > 1 ? `, ${steps} steps` : ""),
        duration(ms),
        RATE.format(elementsPerSecond),
      ];
      status.replaceWith(...cells.map((text) => element("td", {}, text)));
    } catch (error) {
      status.textContent = `No time: ${messageOf(error)}`;
    }
  }
  cpu.free();
}
