import type { ElementType, Formula, Inputs, Kernel } from "./api.js";
import { DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { call, callAsync, release } from "./module.js";
import { Owned } from "./resource.js";
import { type ArrayHandle, type DeviceHandle, FormulaHandle, InputsHandle } from "./wasm/gridstride.js";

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
  return start(formula, (handle) => handle.run(device, gather(inputs)));
}

export function runAll(
  device: DeviceHandle,
  formula: Formula | string,
  inputs: Inputs<ElementType>,
): Promise<ArrayHandle[]> {
  return start(formula, (handle) => handle.runAll(device, gather(inputs)));
}

export function record(
  device: DeviceHandle,
  formula: Formula | string,
  inputs: Inputs<ElementType>,
): Promise<Kernel[]> {
  return start(formula, (handle) => handle.record(device, gather(inputs)) as Promise<Kernel[]>);
}

function start<T>(formula: Formula | string, body: (handle: FormulaHandle) => Promise<T>): Promise<T> {
  const parsed = formula instanceof ParsedFormula ? formula : new ParsedFormula(formula as string);
  const result = callAsync(() => body(parsed.handle), parsed.text);
  if (parsed !== formula) parsed.free();
  return result;
}

function gather(inputs: Inputs<ElementType>): InputsHandle {
  const gathered = new InputsHandle();
  try {
    for (const [name, value] of Object.entries(inputs)) {
      if (value instanceof DeviceArray) gathered.array(name, value.handle);
      else if (typeof value === "number") gathered.float(name, value);
      else if (typeof value === "boolean") gathered.boolean(name, value);
      else if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) gathered.integer(name, value);
      else throw new GridstrideError("Argument", `the input \`${name}\` ${complaint(value)}`);
    }
  } catch (error) {
    release(gathered);
    throw error;
  }
  return gathered;
}

function complaint(value: unknown): string {
  if (value instanceof Promise) return "is a promise; await it";
  if (typeof value === "bigint") return "does not fit in 64 bits";
  return "must be a number, a bigint, a boolean, or an array made by array, image or run";
}
