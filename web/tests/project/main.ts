import { GridstrideError, type NDArray, open } from "gridstride";

function show(line: string): void {
  document.body.appendChild(document.createElement("p")).textContent = line;
}

async function main(): Promise<void> {
  using device = await open();
  using x = device.array(Float32Array.of(1, 2, 3, 4), { shape: [2, 2] });
  using y: NDArray = await device.scope((scope) => scope.run("x @ x + k", { x, k: 0.5 }));
  show(`page ${device.info.backend} ${(await y.read()).join()}`);
  // @ts-expect-error: text is no input, which the types must know.
  show(await device.run("x", { x: "text" }).then(String, (error) => error instanceof GridstrideError && error.kind));
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }: MessageEvent<string>) => show(data);
}

void main();
