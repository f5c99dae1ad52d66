import type { ElementType, Formula, Inputs, Kernel } from "./api.js";
import { DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { call, callAsync } from "./module.js";
import { Owned } from "./resource.js";
import { Stack } from "./stack.js";
import { type ArrayHandle, type DeviceHandle, FormulaHandle } from "./wasm/gridstride.js";

export class ParsedFormula extends Owned<FormulaHandle> implements Formula {
  readonly text: string;

  constructor(text: string) {
    if (typeof text !== "string") throw new GridstrideError("Argument", "a formula must be text, or come from parse");
    super(
      call(() => FormulaHandle.parse(text), text),
      "formula",
    );
    this.text = text;
  }
}

export function run(
  device: DeviceHandle,
  formula: Formula | string,
  inputs: Inputs<ElementType>,
): Promise<ArrayHandle> {
  return start(formula, inputs, (handle, names) => handle.run(device, names));
}

export function runAll(
  device: DeviceHandle,
  formula: Formula | string,
  inputs: Inputs<ElementType>,
): Promise<ArrayHandle[]> {
  return start(formula, inputs, (handle, names) => handle.runAll(device, names));
}

export function record(
  device: DeviceHandle,
  formula: Formula | string,
  inputs: Inputs<ElementType>,
): Promise<Kernel[]> {
  return start(formula, inputs, (handle, names) => handle.record(device, names) as Promise<Kernel[]>);
}

function start<T>(
  formula: Formula | string,
  inputs: Inputs<ElementType>,
  body: (handle: FormulaHandle, names: string[]) => Promise<T>,
): Promise<T> {
  const parsed = formula instanceof ParsedFormula ? formula : new ParsedFormula(formula as string);
  const begin = (): Promise<T> => gather(inputs).hand(() => body(parsed.handle, Object.keys(inputs)));
  const result = callAsync(begin, parsed.text);
  if (parsed !== formula) parsed.free();
  return result;
}

function gather(inputs: Inputs<ElementType>): Stack {
  return new Stack((stack) => {
    for (const [name, value] of Object.entries(inputs)) {
      const noun = `the input \`${name}\``;
      const isInteger = typeof value === "bigint" && BigInt.asIntN(64, value) === value;
      if (!(DeviceArray.is(value) || isInteger || typeof value === "number" || typeof value === "boolean")) {
        throw new GridstrideError("Argument", `${noun} ${complaint(value)}`);
      }
      stack.push(value, noun);
    }
  });
}

function complaint(value: unknown): string {
  if (value instanceof Promise) return "is a promise; await it";
  if (typeof value === "bigint") return "does not fit in 64 bits";
  return "must be a number, a bigint, a boolean, or an array made by array, image or run";
}
