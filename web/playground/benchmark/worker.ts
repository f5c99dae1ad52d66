// Times each of the library's workloads, on a device of its own.

import { open } from "gridstride";

import workloads from "../../../benches/workloads.json";
import { messageOf } from "../shared/format.ts";
import { measure, type Timing, type Workload } from "./measure.ts";

export type Progress =
  | { type: "started"; workload: Workload }
  | { type: "timed"; timing: Timing }
  | { type: "untimed"; message: string }
  | { type: "ended"; failure?: string };

const report = (progress: Progress): void => postMessage(progress);

try {
  const [device, cpu] = [await open(), await open({ backend: "cpu" })];
  for (const workload of workloads as Workload[]) {
    report({ type: "started", workload });
    await measure(device, cpu, workload).then(
      (timing) => report({ type: "timed", timing }),
      (error) => report({ type: "untimed", message: messageOf(error) }),
    );
  }
  report({ type: "ended" });
} catch (error) {
  report({ type: "ended", failure: messageOf(error) });
}
