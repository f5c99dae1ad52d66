import { offerBenchmark } from "../benchmark/table.ts";
import { showDevice, showNoDevice } from "../shared/badge.ts";
import { byId } from "../shared/dom.ts";
import { mention } from "../shared/notices.ts";
import { Controls } from "./controls.ts";
import { EXAMPLES } from "./examples.ts";
import { Keeper } from "./keeper.ts";
import { showKernels } from "./kernels.ts";
import { showNoResult, showResult } from "./result.ts";
import { Runner } from "./runner.ts";
import { Source } from "./source.ts";
import { load } from "./storage.ts";

/** Why the last device ended, until another is open. */
let loss: string | undefined;

const runner = new Runner({
  onBusy: (busy) => (byId("stage").ariaBusy = String(busy)),
  onOpened(info) {
    showDevice(info);
    if (loss) mention("device", `A new device is open, after this failure: ${loss}`);
    loss = undefined;
  },
  onResult(result) {
    showResult(result);
    controls.editor.report();
  },
  onFailure(failure) {
    showNoResult();
    controls.editor.report(failure);
  },
  onKernels: showKernels,
  onBroken(message, retrying) {
    loss = message;
    showNoDevice();
    showNoResult();
    const remedy = retrying ? "Opening another." : "Change the formula to try again.";
    mention("device", `The device failed. ${remedy} The cause: ${message}`);
  },
});

const controls = new Controls(load().current ?? { text: EXAMPLES.Edges, k: 0.5 }, (byVisitor) => {
  if (byVisitor) keeper.keep();
  run();
});
const keeper = new Keeper(controls);
const source = new Source(run);

function run(): void {
  if (source.current) runner.run({ ...controls.work, ...source.current });
}

byId("browse").onclick = () =>
  import("./catalogue.ts").then(
    ({ openCatalogue }) => openCatalogue((name) => controls.editor.insertCall(name)),
    () => mention("catalogue", "The list of functions did not load. Reload the page to try again."),
  );
offerBenchmark();
void keeper.followLink();
