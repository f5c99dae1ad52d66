// Compiled against the package's declarations, and never run. A line that is expected to fail and does not is an error.

import { adam, compile, consume, grad, jvp, tidy, valueAndGrad, vmap } from "gridstride";
import type { ComplexType, Device, DType, ElementType, Inputs, NDArray, Scope, TypedArray } from "gridstride";

declare const np: Device;
declare const x: NDArray;

export async function results(): Promise<unknown[]> {
  const { U, S, Vh } = x.svd({ fullMatrices: false });
  const [values, indices] = x.topK(3);
  return [
    x.mul(2).add(x).relu().sum(0, { keepdims: true }).T satisfies NDArray,
    U.mul(S).matmul(Vh) satisfies NDArray,
    [values, indices, x.svd({ computeUv: false }), x.qr("r"), x.repeat(2), x.gradient({ axis: 0 })] satisfies NDArray[],
    [await x.repeat([1, 2]), await x.unique(), ...(await x.unique({ returnCounts: true }))] satisfies NDArray[],
    [np.einsum("ij,jk", x, x), ...np.meshgrid(x, x, { indexing: "ij" }), np.where(x, 1, 0)] satisfies NDArray[],
    [x.topK(1).indices, x.svd({ computeUv: x.size > 1 }), await x.unique({ returnCounts: x.size > 1 })],
    x.rfft() satisfies NDArray<ComplexType>,
    [
      x.fft().abs(),
      x.fft().real(),
      x.astype("int8").greater(0),
      x.astype("int8").astype("float32"),
    ] satisfies NDArray[],
    consume(x).at(0, "1:").set(x.slice("::-1", null)) satisfies NDArray,
    (await x.item()) satisfies number,
  ];
}

export function mistakes(): unknown[] {
  return [
    // @ts-expect-error: the option is `axis`.
    x.sum({ axes: 0 }),
    // @ts-expect-error: an axis is a number.
    x.sum({ axis: "rows" }),
    // @ts-expect-error: a scan has one axis.
    x.cumsum({ axis: [0, 1] }),
    // @ts-expect-error: there is no such mode.
    x.pad(1, { mode: "mirror" }),
    // @ts-expect-error: that mode is one of `pad`.
    x.convolve(x, { mode: "edge" }),
    // @ts-expect-error: there is no such type.
    np.zeros([2], { dtype: "float" }),
    // @ts-expect-error: options are in camel case.
    x.svd({ full_matrices: false }),
    // @ts-expect-error: `keepdims` goes by name.
    x.max(0, true),
    // @ts-expect-error: an operand is missing.
    x.matmul(),
    // @ts-expect-error: text is no operand.
    x.add("1"),
    // @ts-expect-error: a result of unknown size is a promise.
    x.nonzero()[0],
    // @ts-expect-error: the factors are Q and R.
    x.qr().U,
    // @ts-expect-error: a spectrum is no `DType`.
    x.add(x.fft()) satisfies NDArray,
    // @ts-expect-error: nor is what a complex number gives.
    x.mul({ re: 0, im: 1 }) satisfies NDArray,
    // @ts-expect-error: an optimizer has no such option.
    adam({ x }, { rate: 0.1 }),
    // @ts-expect-error: gradients are nested as the parameters are.
    adam({ x }).step({ x }, [x]),
    // @ts-expect-error: a gradient is taken of an array.
    grad((a: NDArray) => a.size),
  ];
}

interface Layer {
  weights: NDArray;
  bias: NDArray;
}

export function training(layers: Layer[]): Layer[] {
  const loss = (all: Layer[], batch: NDArray): NDArray =>
    all.reduce((y, { weights, bias }) => y.matmul(weights).add(bias).tanh(), batch).mean();
  using step = compile(valueAndGrad(loss));
  using optimizer = adam(layers, { groups: [{ matches: (name) => name.endsWith("bias"), weightDecay: 0 }] });
  void (jvp((all) => loss(all, x), layers, layers) satisfies [NDArray, NDArray]);
  void (vmap(grad(loss), { axes: [null, 0] })(layers, x) satisfies Layer[]);
  return tidy(() => optimizer.step(consume(layers), step(layers, x)[1]));
}

/** As it was written before arrays had methods. */
export async function earlier(scope: Scope, inputs: Inputs, wide: NDArray<ElementType>): Promise<TypedArray> {
  const sizes: Record<DType, number> = {
    ...{ bool: 1, uint8: 1, int32: 4, uint32: 4, int64: 8 },
    ...{ float16: 2, bfloat16: 2, float32: 4, float64: 8 },
  };
  let y = scope.array([sizes[x.dtype]], { dtype: "float16" });
  y = await scope.run("y", { ...inputs, y, wide });
  np.eval(y, wide);
  void ((made: ReturnType<Scope["array"]>, ran: Awaited<ReturnType<Device["run"]>>): NDArray[] => [made, ran]);
  void ((given: Parameters<Device["run"]>[1], [first]: Parameters<Device["eval"]>): Inputs => ({ ...given, first }));
  return y.read();
}
