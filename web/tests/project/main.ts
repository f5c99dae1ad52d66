import { type DType, GridstrideError, type NDArray, open, type TypedArray } from "gridstride";

function show(line: string): void {
  document.body.appendChild(document.createElement("p")).textContent = line;
}

async function main(): Promise<void> {
  using device = await open();
  using x = device.array(Float32Array.of(1, 2, 3, 4), { shape: [2, 2] });
  using y: NDArray = await device.scope((scope) => scope.run("x @ x + k", { x, k: 0.5 }));
  // A program that names no further element type never meets one.
  const values: TypedArray = await y.read();
  void ([x.dtype, y.dtype, ...device.info.dtypes] satisfies DType[]);
  show(`page ${device.info.backend} ${values.join()}`);
  // @ts-expect-error: text is no input, which the types must know.
  show(await device.run("x", { x: "text" }).then(String, (error) => error instanceof GridstrideError && error.kind));
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }: MessageEvent<string>) => show(data);
}

void main();
