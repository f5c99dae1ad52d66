// Works a case's formula out through the package's methods, from Python's syntax tree for it.

import { consume, grad, GridstrideError, jvp, valueAndGrad } from "gridstride";

import { combine, FUNCTIONS, negated } from "./literals.js";

/**
 * @typedef {any} Value
 * @typedef {{ kind: string, [field: string]: any }} Node
 * @typedef {Record<string, Value>} Variables
 * @typedef {Generator<Promise<Value>, Value, Value>} Steps Yields what it must wait for.
 * @typedef {(holder: Value, name: string, args: Value[]) => Value} Caller
 * @typedef {{ scope: Value, declarations: import("./generate.js").Declaration[], call: Caller }} Setting
 * @typedef {Setting & { statements: Node[], inputs: string[], before: Variables[], now: Variables }} Run
 */

/** @type {Record<string, string>} */
// prettier-ignore
const OPERATORS = {
  Add: "add", Sub: "sub", Mult: "mul", Div: "div", FloorDiv: "floor_divide", Mod: "mod", Pow: "pow", MatMult: "matmul",
  BitAnd: "bitwise_and", BitOr: "bitwise_or", BitXor: "bitwise_xor", LShift: "left_shift", RShift: "right_shift",
  Eq: "equal", NotEq: "not_equal", Lt: "less", LtE: "less_equal", Gt: "greater", GtE: "greater_equal",
};
/** @type {Variables} */
const NAMES = { e: Math.E, pi: Math.PI, inf: Infinity, nan: NaN, newaxis: null, float: "float32", int: "int32" };
/** @type {Record<string, (text: string) => Value>} */
const LITERALS = {
  int: BigInt,
  float: (text) => Number(text.replace("inf", "Infinity")),
  complex: (text) => ({ re: 0, im: Number(text) }),
  bool: (text) => text === "True",
  str: String,
  NoneType: () => null,
  ellipsis: () => "...",
};

/** @type {(name: string) => string} */
export const camelCase = (name) => name.replace(/_(.?)/g, (_, letter) => letter.toUpperCase());
/** @type {(value: Value) => boolean} */
export const isArray = (value) => typeof value?.readBytes === "function";
/** @type {(value: Value) => Value} Indices and extents go as a program would write them, without an `n`. */
const asNumbers = (value) => {
  if (Array.isArray(value)) return value.map(asNumbers);
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
};

/** @type {(statements: Node[], inputs: Variables, setting: Setting) => Promise<Value>} */
export async function throughMethods(statements, inputs, setting) {
  const run = { ...setting, statements, inputs: Object.keys(inputs), before: [], now: { ...inputs } };
  const steps = finish(run, statements.length - 1, statements.at(-1)?.value);
  let step = steps.next();
  while (!step.done) step = steps.next(await step.value);
  return isArray(step.value) ? step.value : apply(run, "asarray", [step.value]);
}

/** @type {(run: Run, end: number, expression: Node) => Steps} Goes on with the statements up to `end`. */
function* finish(run, end, expression) {
  for (const { kind, targets, target, op, value } of run.statements.slice(run.before.length, end)) {
    const old = run.now;
    const result = yield* evaluate(run, kind === "Assign" ? value : { kind: "BinOp", left: target, op, right: value });
    run.now = { ...old };
    yield* assign(run, targets?.[0] ?? target, result);
    run.before.push(old);
  }
  return yield* evaluate(run, expression);
}

/** @type {(run: Run, target: Node, value: Value) => Steps} */
function* assign(run, target, value) {
  if (target.kind === "Name") return (run.now[target.id] = value);
  if (target.kind === "Tuple") {
    for (const [place, item] of target.elts.entries()) {
      yield* assign(run, item, isArray(value) ? value.slice(place) : value[place]);
    }
    return;
  }
  const [old, index] = [yield* evaluate(run, target.value), yield* subscript(run, target.slice)];
  // A copy is given up, since a derivative may come back to the old value.
  const part = consume(old.slice("...")).at(...index);
  const isOne = typeof value !== "object" || value.ndim === 0;
  run.now[target.value.id] = hasMask(index) && !isOne ? yield part.setAsync(value) : part.set(value);
}

/** @type {(index: Value[]) => boolean} */
function hasMask(index) {
  return index.flat(Infinity).some((item) => typeof item === "boolean" || item?.dtype === "bool");
}

/** @type {(run: Run, node: Node) => Steps} */
function* subscript(run, node) {
  return asNumbers(yield* each(run, node.kind === "Tuple" ? node.elts : [node]));
}

/** @type {(run: Run, nodes: (Node | null)[]) => Steps} */
function* each(run, nodes) {
  const values = [];
  for (const node of nodes) values.push(node && (yield* evaluate(run, node)));
  return values;
}

/** @type {(run: Run, node: Node) => Steps} */
function* evaluate(run, node) {
  switch (node.kind) {
    case "Constant":
      return LITERALS[node.id]?.(node.text);
    case "Name":
      if (node.id in run.now || node.id in NAMES) return { ...NAMES, ...run.now }[node.id];
      if (/^(bool|(b?float|u?int|complex)\d+)$/.test(node.id)) return node.id;
      throw new GridstrideError("Argument", `${node.id} is not defined`);
    case "List":
    case "Tuple":
      return yield* each(run, node.elts);
    case "Slice":
      return (yield* each(run, [node.lower, node.upper, node.step])).join(":");
    case "Attribute": {
      const value = (yield* evaluate(run, node.value))[camelCase(node.attr)];
      if (node.attr === "shape") return value.map(BigInt);
      return ["ndim", "size", "bits"].includes(node.attr) ? BigInt(value) : value;
    }
    case "UnaryOp": {
      const [x, isMinus] = [yield* evaluate(run, node.operand), node.op.kind === "USub"];
      if (isArray(x)) return apply(run, isMinus ? "neg" : "invert", [x]);
      return isMinus ? negated(x) : ~x;
    }
    case "BinOp":
    case "Compare": {
      const [a, b] = yield* each(run, [node.left, node.right ?? node.comparators[0]]);
      return operate(run, (node.op ?? node.ops[0]).kind, a, b);
    }
    case "Subscript": {
      const index = yield* subscript(run, node.slice);
      if (node.value.id === "I") return run.now[run.inputs.at(index[0]) ?? ""];
      const x = yield* evaluate(run, node.value);
      if (isArray(x)) return hasMask(index) ? yield x.sliceAsync(...index) : x.slice(...index);
      if (typeof index[0] === "number") return x.at(index[0]);
      return x.slice(...index[0].split(":", 2).map((/** @type {string} */ end) => (end ? Number(end) : undefined)));
    }
    default:
      return yield* callOf(run, node);
  }
}

/** @type {(run: Run, operator: string, a: Value, b: Value) => Value} */
function operate(run, operator, a, b) {
  return isArray(a) || isArray(b) ? apply(run, OPERATORS[operator] ?? "", [a, b]) : combine(operator, a, b);
}

/** @type {(run: Run, node: Node) => Steps} */
function* callOf(run, { func: { id: name }, args, keywords }) {
  if (["grad", "value_and_grad", "jvp"].includes(name)) return yield* derivative(run, name, args);
  if (name === "sumJs" || name === "prodJs") {
    const terms = [];
    for (const j of run.inputs.keys())
      terms.push(yield* evaluate({ ...run, now: { ...run.now, j: BigInt(j) } }, args[0]));
    return terms.reduce((a, b) => operate(run, name === "sumJs" ? "Add" : "Mult", a, b));
  }
  const [values, options] = [yield* each(run, args), /** @type {Variables} */ ({})];
  for (const { arg, value } of keywords) options[arg] = yield* evaluate(run, value);
  const onHost = FUNCTIONS[name];
  if (onHost && typeof values[0] !== "object") return onHost(Number(values[0]));
  // Formulas keep the digits of a function of literals beside `float64`, which a program has to ask for.
  const isWide = JSON.stringify([run.statements, Object.values(run.now).map((x) => x?.dtype)]).includes('"float64"');
  const takesOperand = run.declarations.find((found) => found.name === name)?.parameters[0]?.type === "Operand";
  if (isWide && takesOperand && !values.flat(Infinity).some(isArray))
    values[0] = run.scope.asarray(values[0], "float64");
  const result = apply(run, name === "array" ? "asarray" : name, values, options);
  const value = result instanceof Promise ? yield result : result;
  return name === "int" || name === "len" ? BigInt(value) : value;
}

/** @type {(run: Run, name: string, args: Node[]) => Steps} The statements since the variable's run again. */
function* derivative(run, name, [expression, by, direction]) {
  const variable = by?.id ?? run.inputs.at((yield* subscript(run, by?.slice))[0]);
  const start = run.before.findLastIndex((old) => old[variable] !== run.now[variable]) + 1;
  const f = (/** @type {Value} */ x) => {
    const again = {
      ...run,
      before: run.before.slice(0, start),
      now: { ...(run.before[start] ?? run.now), [variable]: x },
    };
    const { done, value } = finish(again, run.before.length, /** @type {Node} */ (expression)).next();
    if (!done) throw new Error("a function that is differentiated cannot wait");
    return isArray(value) ? value : run.scope.asarray(value, "float32");
  };
  const x = isArray(run.now[variable]) ? run.now[variable] : run.scope.asarray(run.now[variable], "float32");
  if (!direction) return (name === "grad" ? grad(f) : valueAndGrad(f))(x);
  return jvp(f, x, run.scope.asarray(yield* evaluate(run, direction), x.dtype).broadcastTo(x.shape))[1];
}

/** @type {(run: Run, name: string, values: Value[], options?: Variables) => Value} As a method, where there is one. */
function apply({ scope, declarations, call }, name, values, given) {
  let options = given ?? {};
  const declared = declarations.find((found) => [found.name, ...found.aliases].includes(name));
  if (!declared) throw new GridstrideError("Argument", `${name} is not a function`);
  const { parameters } = declared;
  /** @type {(value: Value, type?: string) => Value} */
  const written = (value, type = "") => (/^(Int|Bound|Real|\d)/.test(type) ? asNumbers(value) : value);
  const rest = parameters.find(({ goes }) => goes === "repeatedly");
  // The types take only the first few options by position, and no truth value.
  const first = parameters.findIndex((found) => found.default);
  const end = values.findIndex(
    (value, place) => !rest && first >= 0 && place >= first && (place > first + 2 || typeof value === "boolean"),
  );
  if (end >= 0) {
    const further = values.slice(end).map((value, place) => [parameters[end + place]?.name, value]);
    [values, options] = [values.slice(0, end), { ...Object.fromEntries(further), ...options }];
  }
  const args = values.map((value, place) => {
    return written(value, (rest && place >= parameters.indexOf(rest) ? rest : parameters[place])?.type);
  });
  /** @type {Variables} */
  const named = {};
  for (const [key, value] of Object.entries(options)) {
    const parameter = parameters.find((found) => found.name === key);
    if (parameter && !parameter.default) args[parameters.indexOf(parameter)] = written(value, parameter.type);
    else named[camelCase(parameter?.name ?? key)] = written(value, parameter?.type);
  }
  // JavaScript cannot tell 5.0 from 5.
  const hasType = values.length > 3 || "dtype" in options;
  if (name === "arange" && !hasType && values.some((value) => typeof value === "number")) named.dtype = "float32";
  if (Object.keys(named).length > 0) args.push(named);
  const method = camelCase(name);
  return isArray(args[0]) && method in args[0] ? call(args[0], method, args.slice(1)) : call(scope, method, args);
}
