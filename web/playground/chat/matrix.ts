// Weights of `[outputs, inputs]`, as they were stored or quantized. The activations are `float32` in either case.

import type { NDArray, QuantizedWeights } from "gridstride";

export type Bits = 4 | 8;
export type Matrix = NDArray | QuantizedWeights;

export function toMatrix(weights: NDArray, bits?: Bits): Matrix {
  if (!bits) return weights;
  const [codes, scales, offsets] = weights.quantize({ bits });
  return { codes, scales, offsets, bits };
}

export function multiply(x: NDArray, matrix: Matrix): NDArray {
  if (!("codes" in matrix)) return x.matmul(matrix.T);
  const { codes, scales, offsets, bits } = matrix;
  return x.quantizedMatmul(codes, scales, { offsets, bits });
}

export function rowsOf(matrix: Matrix, indices: NDArray): NDArray {
  if (!("codes" in matrix)) return matrix.slice(indices).astype("float32");
  const { codes, scales, offsets, bits } = matrix;
  return codes.slice(indices).dequantize(scales.slice(indices), { offsets: offsets?.slice(indices), bits });
}
