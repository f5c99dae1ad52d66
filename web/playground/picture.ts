// Keeps the canvas up to date with the formula, the slider and the source.

import { type Device, type Formula, GridstrideError, type Scope } from "gridstride";

import { byId, duration, messageOf, say } from "./dom.ts";
import { Editor } from "./editor.ts";
import { showKernels } from "./kernels.ts";
import { Source } from "./source.ts";

export class Picture {
  readonly #device: Device;
  readonly #canvas = byId<HTMLCanvasElement>("picture");
  readonly #slider = byId<HTMLInputElement>("k");
  readonly #editor: Editor;
  readonly #source: Source;
  /** Absent when the text or the source is new, so that the kernels must be listed again. */
  #formula: Formula | undefined;
  #wanted = false;
  #busy = false;
  #paused = false;

  constructor(device: Device) {
    this.#device = device;
    const renew = (): void => {
      this.#formula?.free();
      this.#formula = undefined;
      this.#request();
    };
    this.#source = new Source(renew, () => this.#request());
    this.#editor = new Editor(renew);
    this.#slider.oninput = () => this.#request();
  }

  /** Leaves the device to other work meanwhile. */
  async pauseFor(work: () => Promise<void>): Promise<void> {
    this.#paused = true;
    await work().finally(() => (this.#paused = false));
    this.#request();
  }

  /** Changes that come during a drawing lead to one more, so a slow device drops frames and never lags. */
  #request(): void {
    byId("k-value").textContent = this.#slider.valueAsNumber.toFixed(2);
    this.#wanted = true;
    if (this.#busy || this.#paused) return;
    this.#busy = true;
    this.#canvas.ariaBusy = "true";
    requestAnimationFrame(() => {
      this.#wanted = false;
      void this.#update().then(() => {
        this.#busy = false;
        if (this.#wanted) this.#request();
        else this.#canvas.ariaBusy = "false";
      });
    });
  }

  async #update(): Promise<void> {
    const { text } = this.#editor;
    let failure: unknown;
    try {
      await this.#device.scope((scope) => this.#draw(scope, text));
    } catch (error) {
      failure = error;
    }
    if (text !== this.#editor.text) return;
    // Marking anew for each frame of the camera would be wasted work.
    if (failure || !byId("error").hidden)
      this.#editor.mark(failure instanceof GridstrideError ? failure.span : undefined);
    this.#canvas.classList.toggle("stale", failure !== undefined);
    say("error", failure ? messageOf(failure) : "");
  }

  async #draw(scope: Scope, text: string): Promise<void> {
    const source = this.#source.current;
    if (!source) return;
    const isNew = !this.#formula;
    this.#formula ??= this.#device.parse(text);
    const img = await scope.run("astype(rgba[..., :3], float32)", { rgba: scope.image(source) });
    this.#device.eval(img);
    const inputs = { img, k: this.#slider.valueAsNumber };
    // This also compiles the kernels, which the time then leaves out.
    if (isNew) showKernels(await this.#device.record(this.#formula, inputs));
    await this.#device.wait();
    if (!this.#formula) return;

    const start = performance.now();
    const result = await scope.run(this.#formula, inputs);
    this.#device.eval(result);
    await this.#device.wait();
    byId("time").textContent = duration(performance.now() - start);
    byId("shape").textContent = result.shape.join(" × ") || "one number";
    await result.draw(this.#canvas);
  }
}
