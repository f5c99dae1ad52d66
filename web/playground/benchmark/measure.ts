// Times one of the library's workloads, at a size that suits the device.

import { type Device, type DType, type Formula, GridstrideError, type NDArray, type Scope } from "gridstride";

export interface Workload {
  name: string;
  formula: string;
  inputs: Record<string, number[] | undefined>;
  dtype?: string;
  /** How many times the result becomes `x` again. */
  feed_back?: number;
}

export interface Timing {
  /** That of the first input. */
  shape: number[];
  steps: number;
  ms: number;
  elementsPerSecond: number;
}

type Shapes = [name: string, shape: number[]][];
type Size = { shapes: Shapes; steps: number };
type Arrays = Record<string, NDArray>;

/** What the workloads' extents are divided by. At 2, the largest inputs have 64 MB each. */
const DIVISORS = [64, 32, 16, 8, 4, 2];
/** A call that takes longer is not tried at the next size, which is up to 8 times the work. */
const QUICK_MS = 15;
const BATCH_MS = 40;
const MAX_CALLS = 100;

const product = (shape: readonly number[]): number => shape.reduce((count, extent) => count * extent, 1);

export async function measure(device: Device, cpu: Device, workload: Workload): Promise<Timing> {
  const formula = device.parse(workload.formula);
  const time = ({ shapes, steps }: Size, batches: number): Promise<number> =>
    device.scope((scope) => median(device, formula, upload(scope, workload, shapes), steps, batches));
  try {
    let size = shrink(workload, Math.max(...DIVISORS));
    await verify(device, cpu, workload, size.shapes);
    let ms = await time(size, 1);
    for (const divisor of DIVISORS.slice(1)) {
      if (ms > QUICK_MS) break;
      const larger = shrink(workload, divisor);
      const timed = await time(larger, 1).catch(unlessTooLarge);
      if (timed === undefined) break;
      [size, ms] = [larger, timed];
    }
    if (ms < BATCH_MS) ms = await time(size, 3);
    const [shape, { steps }] = [size.shapes[0]?.[1] ?? [], size];
    return { shape, steps, ms, elementsPerSecond: (product(shape) * steps * 1000) / ms };
  } finally {
    formula.free();
    device.releaseMemory();
  }
}

function unlessTooLarge(error: unknown): undefined {
  if (!(error instanceof GridstrideError && ["Limit", "OutOfMemory"].includes(error.kind))) throw error;
}

/** Equal extents stay equal, so the shapes still fit together. */
function shrink({ inputs, feed_back }: Workload, divisor: number): Size {
  const shapes = Object.entries(inputs) as Shapes;
  if (feed_back) return { shapes, steps: Math.ceil((4 * feed_back) / divisor ** 2) };
  const others = shapes.slice(1).flatMap(([, shape]) => shape);
  const hasLongAxis = shapes.some(([, shape]) => Math.max(...shape) >= 256);
  const scale = (extent: number): number => {
    // A convolution has none. Its batch and its images shrink, and its filters stay.
    if (!hasLongAxis) return others.includes(extent) ? extent : Math.ceil((2 * extent) / divisor);
    return extent < 256 ? extent : Math.ceil(extent / (extent > 2 ** 20 ? divisor ** 2 : divisor));
  };
  return { shapes: shapes.map(([name, shape]) => [name, shape.map(scale)]), steps: 1 };
}

/** Numbers in [-1, 1) that are the same on each device. */
function upload(scope: Scope, { dtype = "float32" }: Workload, shapes: Shapes): Arrays {
  let state = 1;
  const arrays = shapes.map(([name, shape]): [string, NDArray] => {
    const numbers = new Float32Array(product(shape)).map(
      () => (state = (Math.imul(state, 1664525) + 1013904223) | 0) / 2 ** 31,
    );
    return [name, scope.array(numbers, { shape, dtype: dtype as DType })];
  });
  return Object.fromEntries(arrays);
}

async function verify(device: Device, cpu: Device, workload: Workload, shapes: Shapes): Promise<void> {
  const once = async (scope: Scope): Promise<number[]> =>
    Array.from<number | bigint, number>(
      await (await scope.run(workload.formula, upload(scope, workload, shapes))).read(),
      Number,
    );
  const [got, want] = [await device.scope(once), await cpu.scope(once)];
  const tolerance = workload.dtype ? 2e-2 : 1e-3;
  const agrees = (value: number, index: number): boolean =>
    Math.abs((got[index] ?? NaN) - value) <= tolerance * Math.max(1, Math.abs(value));
  if (got.length !== want.length || !want.every(agrees)) throw new Error("the result differs from the CPU’s");
}

/** Milliseconds per call. */
async function median(
  device: Device,
  formula: Formula,
  inputs: Arrays,
  steps: number,
  batches: number,
): Promise<number> {
  const call = async (scope: Scope): Promise<NDArray> => {
    let x = await scope.run(formula, inputs);
    for (let step = 1; step < steps; step++) {
      const next = await scope.run(formula, { ...inputs, x });
      x.free();
      x = next;
    }
    device.eval(x);
    return x;
  };
  const batch = (calls: number): Promise<number> =>
    device.scope(async (scope) => {
      const start = performance.now();
      for (let done = 1; done < calls; done++) (await call(scope)).free();
      const last = await call(scope);
      await device.wait();
      const ms = (performance.now() - start) / calls;
      // A launch that failed would have been quick, and shows only in a read.
      await (await scope.run("reshape(last, -1)[-1]", { last })).read();
      return ms;
    });
  // The first call compiles and allocates.
  await batch(1);
  const once = await batch(1);
  if (once > BATCH_MS) return once;
  const calls = Math.min(Math.ceil(BATCH_MS / once), MAX_CALLS);
  const times = [];
  while (times.length < batches) times.push(await batch(calls));
  return times.sort((a, b) => a - b)[batches >> 1] ?? NaN;
}
