// Optimizers.

import type { ElementType, NDArray, Resource } from "./api.js";
import { DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { call, callAsync } from "./module.js";
import { Nest } from "./nest.js";
import { checkOptions } from "./options.js";
import { Lifetime, Owned } from "./resource.js";
import { Stack } from "./stack.js";
import { type ArrayHandle, type DeviceHandle, OptimizerHandle } from "./wasm/gridstride.js";

export interface OptimizerOptions {
  /** The default is 0.001 for Adam and RMSProp, and 0.01 for the others. */
  learningRate?: number;
  /** How much of the running mean of the gradients a step keeps: 0.9 by default. */
  beta1?: number;
  /** The same for their squares: 0.999 for Adam, and 0.9 for RMSProp. */
  beta2?: number;
  epsilon?: number;
  /** Adds this multiple of each parameter to its gradient. */
  weightDecay?: number;
  /** Shrinks each parameter apart from its gradient, as in AdamW. */
  decoupledWeightDecay?: number;
  /** Scales all the gradients down where their norm, taken together, would be over this. */
  clipNorm?: number;
  /** Keeps a `float32` copy of each 16-bit parameter, in which small steps add up. */
  masterWeights?: boolean;
  /** Parameters with settings of their own. Each belongs to the first group that it matches. */
  groups?: readonly ParameterGroup[];
}

export interface ParameterGroup {
  /** `name` is the parameter's path, such as `layers.0.bias`. */
  matches: (name: string, parameter: NDArray<ElementType>) => boolean;
  learningRateFactor?: number;
  weightDecay?: number;
  decoupledWeightDecay?: number;
}

/** Moves parameters against their gradients. It holds its running values until it is freed. */
export interface Optimizer<Parameters> extends Resource {
  /** The number of steps so far, those before a loaded state included. */
  readonly steps: number;
  /** Gives the moved parameters, in place if they are consumed. On an error nothing changes, and nothing is consumed. */
  step(parameters: Parameters, gradients: Parameters): Parameters;
  /** Changes the rate between steps. That compiles nothing. */
  setLearningRate(rate: number): void;
  /** The step count and the running values, under the names that the Rust crate saves. */
  state(): Record<string, NDArray<ElementType>>;
  /** Takes up a `state`, from among any other arrays. On an error nothing changes. */
  loadState(arrays: Readonly<Record<string, NDArray<ElementType>>>): Promise<void>;
}

/** Makes an optimizer for parameters that are nested as these are. It does not hold them. */
export type OptimizerMaker = <Parameters>(parameters: Parameters, options?: OptimizerOptions) => Optimizer<Parameters>;

/** Steps by `-rate * g`. */
export const sgd: OptimizerMaker = (parameters, options) => new Stepper("sgd", parameters, options);
/** Steps by `-rate * m`, after `m = β1 * m + (1 - β1) * g`. */
export const momentum: OptimizerMaker = (parameters, options) => new Stepper("momentum", parameters, options);
/** Steps by `-rate * g / (√v + ε)`, after `v += g²`. */
export const adagrad: OptimizerMaker = (parameters, options) => new Stepper("adagrad", parameters, options);
/** Steps by `-rate * g / (√v + ε)`, after `v = β2 * v + (1 - β2) * g²`. */
export const rmsprop: OptimizerMaker = (parameters, options) => new Stepper("rmsprop", parameters, options);
/** Steps by `-rate * m / (√v + ε)`, with `m` and `v` corrected for their start at 0. */
export const adam: OptimizerMaker = (parameters, options) => new Stepper("adam", parameters, options);

/** In the order in which the module takes them. */
const SETTINGS = ["learningRate", "beta1", "beta2", "epsilon", "weightDecay", "decoupledWeightDecay", "clipNorm"];
const GROUP_SETTINGS = ["learningRateFactor", "weightDecay", "decoupledWeightDecay"];

class Stepper<Parameters> extends Owned<OptimizerHandle> implements Optimizer<Parameters> {
  readonly #nest: Nest;
  readonly #device: Owned<DeviceHandle>;
  #isFreed = false;

  constructor(method: string, parameters: Parameters, options: OptimizerOptions = {}) {
    const arrays: DeviceArray[] = [];
    const nest = new Nest(parameters, arrays, "the parameters", { parameters: true });
    const [first] = arrays;
    if (!first) throw new GridstrideError("Argument", "there is no array among the parameters");
    checkOptions(method, options, { ...numeric(SETTINGS), masterWeights: "boolean", groups: "list" });
    const { masterWeights = false, groups = [], ...numbers } = options;
    for (const group of groups)
      checkOptions(
        "a group",
        { matches: null, ...(group as object) },
        { matches: "function", ...numeric(GROUP_SETTINGS) },
      );
    // A state goes by places where a name would be taken for one.
    const names = nest.names.some((name) => /^\+?\d*$/.test(name)) ? [] : nest.names;
    let handle = call(() => new OptimizerHandle(method, names, settings(numbers, SETTINGS), masterWeights));
    for (const { matches, ...own } of groups) {
      const members = nest.names.flatMap((name, place) =>
        matches(name, arrays[place] ?? first) ? [names[place] ?? String(place)] : [],
      );
      handle = call(() => handle.group(members, settings(own, GROUP_SETTINGS)));
    }
    super(handle, "optimizer");
    this.#nest = nest;
    this.#device = call(() => new Owned(first.handle.device(), "optimizer"));
  }

  get steps(): number {
    return call(() => this.handle.steps());
  }

  step(parameters: Parameters, gradients: Parameters): Parameters {
    const { handle } = this;
    const arrays: DeviceArray[] = [];
    const nest = this.#nest.take(parameters, arrays, "the parameters");
    const old = arrays.map((array) => array.original);
    // The gradients may be those of a scope that the parameters outlive.
    const home = old.reduce((home, array) => home.orInner(array.home), Lifetime.FOREVER);
    nest.take(gradients, arrays, "the gradients");
    const stack = Stack.of(arrays);
    const given = [...stack.given];
    const lent = new Set(old.filter((array) => stack.given.has(array)));
    lent.forEach((array) => array.replace());
    const { arrays: moved, failure } = call<unknown>(() => handle.step()) as { arrays: ArrayHandle[]; failure?: Error };
    if (failure) {
      moved.forEach((same, place) => (lent.has(old[place]!) ? old[place]?.replace(same) : same.free()));
      call(() => {
        throw failure;
      });
    }
    given.forEach((array) => array.free());
    stack.home = home;
    return nest.filledWith(stack.adopt(moved)) as Parameters;
  }

  setLearningRate(rate: number): void {
    checkOptions("setLearningRate", { rate: rate ?? null }, { rate: "number" });
    call(() => this.handle.setLearningRate(rate));
  }

  state(): Record<string, NDArray<ElementType>> {
    const state = call<unknown>(() => this.handle.state(this.#device.handle)) as {
      names: string[];
      arrays: ArrayHandle[];
    };
    const arrays = Stack.of([]).adopt(state.arrays);
    return Object.fromEntries(state.names.map((name, place) => [name, arrays[place]!]));
  }

  async loadState(arrays: Readonly<Record<string, NDArray<ElementType>>>): Promise<void> {
    const entries = Object.entries(arrays).filter(([, array]) => DeviceArray.is(array));
    const names = entries.map(([name]) => name);
    const stack = Stack.of(entries.map(([, array]) => array as DeviceArray));
    const loaded = await callAsync(() => stack.hand(() => this.handle.withState(this.#device.handle, names)));
    this.replace(loaded);
    if (this.#isFreed) super.free();
  }

  override free(): void {
    this.#isFreed = true;
    super.free();
    this.#device.free();
  }
}

function numeric(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, "number"]));
}

/** The settings of these names in their order, with NaN for those that keep their defaults. */
function settings(given: Record<string, unknown>, names: readonly string[]): Float64Array {
  return Float64Array.from(names, (name) => (given[name] as number | undefined) ?? NaN);
}
