// The built-in functions, as methods of arrays and of scopes.

import { DeviceArray } from "./array.js";
import { GridstrideError } from "./error.js";
import { callAsync } from "./module.js";
import type { Lifetime } from "./resource.js";
import { SIGNATURES } from "./signatures.js";
import { camelCase, isComplex, Stack } from "./stack.js";
import { isPlainObject } from "./tree.js";
import { callMethod, type DeviceHandle } from "./wasm/gridstride.js";

interface Parameter {
  /** As the module knows it, and as options do. */
  name: string;
  option: string;
  /** For errors. */
  noun: string;
  /** Its marks, which tools/generate.js explains. */
  marks: string;
}

interface Signature {
  name: string;
  parameters: Parameter[];
  waits: boolean;
}

export interface Place {
  device: DeviceHandle;
  home: Lifetime;
}

/** Adds each function to the prototype of scopes, and to that of arrays if it starts with an operand. */
export function installFunctions<S>(scopes: object, placeOf: (scope: S) => Place): void {
  if ("add" in scopes) return;
  for (const line of SIGNATURES) {
    const [heading = "", ...parameters] = line.split(" ");
    const [name = "", ...aliases] = heading.replace(/^\W+/, "").split("|");
    const signature = {
      name,
      parameters: parameters.map((text) => readParameter(name, text)),
      waits: heading.includes("!"),
    };
    for (const spelling of [name, ...aliases].map(camelCase)) {
      define(scopes, spelling, function (this: S, ...args: unknown[]) {
        return invoke(signature, args, () => placeOf(this));
      });
      if (!heading.includes(".")) continue;
      define(DeviceArray.prototype, spelling, function (this: DeviceArray, ...args: unknown[]) {
        return invoke(signature, [this, ...args]);
      });
    }
  }
}

function readParameter(owner: string, text: string): Parameter {
  const name = text.replace(/^\W+/, "");
  const option = camelCase(name);
  return { name, option, noun: `${camelCase(owner)}: \`${option}\``, marks: text.slice(0, -name.length) };
}

function define(prototype: object, name: string, value: (...args: unknown[]) => unknown): void {
  // A scope's own `array` stays.
  if (!(name in prototype)) Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
}

function invoke(signature: Signature, args: unknown[], locate?: () => Place): unknown {
  if (!signature.waits) return start(signature, args, locate?.());
  return new Promise((resolve) => resolve(start(signature, args, locate?.())));
}

function start(signature: Signature, args: unknown[], place: Place | undefined): unknown {
  const { name } = signature;
  const { bound, keywords } = bind(signature, args);
  const stack = new Stack(
    (stack) => {
      for (const [{ noun, marks }, value] of bound) {
        const counts = marks.includes("#") || (marks.includes("=") && isIntegral(storedType(bound)));
        stack.push(value, noun, counts);
      }
    },
    place?.home,
    place?.device,
  );
  const waits = signature.waits || bound.some(([{ marks }, value]) => marks.includes("!") && typeof value === "object");
  const make = (): unknown => (place ? place.device.call(name, keywords, waits) : callMethod(name, keywords, waits));
  if (!waits) return stack.result(stack.hand(make));
  return callAsync(() => stack.hand(make) as Promise<unknown>).then((result) => stack.result(result));
}

type Bound = [Parameter, unknown][];

/** Each argument with its parameter. The last ones go by `keywords`: the options, and all after an `undefined`. */
function bind({ name, parameters }: Signature, args: unknown[]): { bound: Bound; keywords: string } {
  const refuse = (cause: string): never => {
    throw new GridstrideError("Argument", `${camelCase(name)}: ${cause}`);
  };
  const last = args.at(-1);
  const options = isPlainObject(last) && !isComplex(last) ? last : undefined;
  const bound: Bound = [];
  let [place, keywords] = [0, ""];
  for (const [index, value] of (options ? args.slice(0, -1) : args).entries()) {
    const parameter = parameters[place];
    if (!parameter?.marks.includes("*")) place++;
    if (value === undefined) continue;
    if (!parameter || parameter.marks.includes("/")) {
      return refuse(`got too many arguments by position; ${listed(parameters)}`);
    }
    if (index > bound.length) keywords += `${parameter.name} `;
    bound.push([parameter, value]);
  }
  for (const [option, value] of Object.entries(options ?? {})) {
    const parameter = parameters.find((known) => known.option === option && known.marks.includes("?"));
    if (!parameter) return refuse(`has no option \`${option}\`; ${listed(parameters)}`);
    if (value === undefined) continue;
    keywords += `${parameter.name} `;
    bound.push([parameter, value]);
  }
  const missing = parameters.find((known) => !/[?*]/.test(known.marks) && !bound.some(([given]) => given === known));
  return missing ? refuse(`needs the argument \`${missing.option}\``) : { bound, keywords };
}

function listed(parameters: readonly Parameter[]): string {
  const named = (isOption: boolean): string[] =>
    parameters.filter(({ marks }) => marks.includes("?") === isOption).map(({ option }) => option);
  const options = named(true).length > 0 ? [`{ ${named(true).join(", ")} }`] : [];
  return `it takes (${[...named(false), ...options].join(", ")})`;
}

/** The type in which values are stored or looked for. */
function storedType(bound: Bound): unknown {
  const first = bound[0]?.[1];
  return bound.find(([{ name }]) => name === "dtype")?.[1] ?? (DeviceArray.is(first) && first.dtype);
}

export function isIntegral(dtype: unknown): boolean {
  return typeof dtype === "string" && dtype.includes("int");
}
