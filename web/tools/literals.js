// Python's arithmetic on literals, where an integer is a bigint, for methods.js.

/** @typedef {import("gridstride").ComplexNumber} ComplexNumber */
/** @typedef {number | bigint | boolean | ComplexNumber} Literal */

/** @type {Record<string, (a: any, b: any) => any>} */
const OPERATORS = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mult: (a, b) => a * b,
  Div: (a, b) => Number(a) / Number(b),
  Mod: (a, b) => ((a % b) + b) % b,
  FloorDiv: (a, b) => (a - (((a % b) + b) % b)) / b,
  Pow: (a, b) => (b < 0 ? Number(a) ** Number(b) : a ** b),
  LShift: (a, b) => a << b,
  RShift: (a, b) => a >> b,
  BitAnd: (a, b) => a & b,
  BitOr: (a, b) => a | b,
  BitXor: (a, b) => a ^ b,
  Eq: (a, b) => a === b,
  NotEq: (a, b) => a !== b,
  Lt: (a, b) => a < b,
  LtE: (a, b) => a <= b,
  Gt: (a, b) => a > b,
  GtE: (a, b) => a >= b,
};

/** @type {Record<string, (a: ComplexNumber, b: ComplexNumber) => ComplexNumber>} */
const COMPLEX_OPERATORS = {
  Add: (a, b) => ({ re: a.re + b.re, im: a.im + b.im }),
  Sub: (a, b) => ({ re: a.re - b.re, im: a.im - b.im }),
  Mult: (a, b) => ({ re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re }),
};

/** @type {Record<string, ((x: number) => number) | undefined>} Those that formulas work out on the host. */
export const FUNCTIONS = Object.fromEntries(
  /** @type {const} */ (["sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan"]).map((name) => [name, Math[name]]),
);

/** @type {(operator: string, a: any, b: any) => unknown} */
export function combine(operator, a, b) {
  if (Array.isArray(a) && operator === "Add") return [...a, ...b];
  if (Array.isArray(a) && operator === "Mult") return Array(Number(b)).fill(a).flat();
  const isComplex = [a, b].some((x) => x?.im !== undefined);
  const apply = (isComplex ? COMPLEX_OPERATORS : OPERATORS)[operator];
  if (!apply) throw new Error(`${operator} of these literals is not worked out`);
  if (isComplex) return apply(asComplex(a), asComplex(b));
  if (Array.isArray(a) || typeof a === "string")
    return apply(/** @type {any} */ (String(a)), /** @type {any} */ (String(b)));
  /** @type {(x: any) => any} */
  const common = typeof a === "number" || typeof b === "number" ? Number : BigInt;
  return apply(common(a), common(b));
}

/** @type {(x: Literal) => ComplexNumber} */
function asComplex(x) {
  return typeof x === "object" ? x : { re: Number(x), im: 0 };
}

/** @type {(x: Literal) => Literal} */
export function negated(x) {
  return typeof x === "object" ? { re: -x.re, im: -x.im } : -x;
}
