// Writes the types and the signatures of the package's functions, from their declarations in docs/functions.jsonl.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT, WEB } from "./paths.js";

/**
 * @typedef {{ name: string, type: string, default?: string, goes?: "repeatedly" | "by name" }} Parameter
 * @typedef {{ parameters: Parameter[], result: string, waits: boolean }} Shape
 * @typedef {{ parameter: string, type: string, result: string, waits: boolean }} Form
 * @typedef {Shape & { name: string, aliases: string[], description: string, forms: Form[] }} Declaration
 */

/** @type {Record<string, string>} As other array libraries of JavaScript have them. */
const SHORT_NAMES = { subtract: "sub", multiply: "mul", divide: "div", negative: "neg" };
const OPERANDS = ["Operand", "Values", "Integers"];
/** The types whose whole numbers are integers always, and those where they are beside an array of integers. */
const [COUNTING, STORED] = [/^(Int|Bound|\d)/, /^Value/];
/** The types of arguments that can have a say in the type of a result. */
const DECIDING = ["Operand", "Operands", "Values", "Factors", "Type"];
const MAX_OPTIONS_BY_POSITION = 3;
const HEADER = "// Written by tools/generate.js.\n\n";

/** @type {(name: string) => string} */
const camelCase = (name) => name.replace(/_(.?)/g, (_, letter) => letter.toUpperCase());

/** @returns {Declaration[]} */
export function readDeclarations() {
  const lines = readFileSync(join(ROOT, "docs/functions.jsonl"), "utf8").trim().split("\n");
  return lines.map((line) => {
    const declared = /** @type {Declaration} */ (JSON.parse(line));
    const short = SHORT_NAMES[declared.name];
    return { ...declared, aliases: [...declared.aliases, ...(short ? [short] : [])] };
  });
}

/** @type {(declaration: Declaration) => boolean} */
export function isMethod({ name, parameters: [first] }) {
  return name !== "array" && !!first && !first.goes && OPERANDS.includes(first.type);
}

/**
 * A line for src/calls.ts. Before the function's names, `.` makes it a method too, and `!` says that it waits. Before a
 * parameter, `?` makes it an option, `/` keeps it from going by position, `*` repeats it, `#` makes its whole numbers
 * integers, `=` does so beside integers, and `!` says that the function waits unless it is a number.
 * @type {(declaration: Declaration) => string}
 */
function signature(declaration) {
  const { name, aliases, parameters, waits, forms } = declaration;
  /** @type {(marks: Record<string, unknown>) => string} */
  const spelled = (marks) =>
    Object.keys(marks)
      .filter((mark) => marks[mark])
      .join("");
  const marked = parameters.map(({ name, type, default: usual, goes }) => {
    const makesWait = !waits && forms.some((form) => form.parameter === name && form.waits);
    const place = { "?": usual, "/": goes === "by name", "*": goes === "repeatedly" };
    return (
      spelled({ ...place, "#": COUNTING.test(type) || type === "Factors", "=": STORED.test(type), "!": makesWait }) +
      name
    );
  });
  return [spelled({ ".": isMethod(declaration), "!": waits }) + [name, ...aliases].join("|"), ...marked].join(" ");
}

/** @type {(declaration: Declaration) => Shape[]} The narrower come first. */
function shapes({ parameters, result, waits, forms }) {
  const other = forms.map((form) => {
    /** @type {(parameter: Parameter) => Parameter} */
    const narrowed = (parameter) => {
      if (parameter.name === form.parameter) return { ...parameter, type: form.type };
      return ["true", "false"].includes(parameter.type) ? { ...parameter, type: "Bool" } : parameter;
    };
    return { ...form, parameters: parameters.map(narrowed), needs: form.parameter };
  });
  const usual = { parameters, result, waits };
  // A truth value that is known only when the program runs may give either.
  const [flagged] = other.filter(({ type }) => ["true", "false"].includes(type));
  if (flagged) {
    const open = flagged.parameters.map((found) => (found.name === flagged.needs ? { ...found, type: "Bool" } : found));
    return [...other, usual, { parameters: open, result: `${flagged.result} | ${result}`, waits }];
  }
  return forms.some(({ type }) => OPERANDS.includes(type)) ? [usual, ...other] : [...other, usual];
}

/** @type {(result: string, deciders: string[]) => string} */
function resultType(result, deciders) {
  const from = deciders.join(" | ");
  /** @type {Record<string, string>} */
  const arrays = {
    Array: from ? `NDArray<Promoted<${from}>>` : "NDArray",
    Part: `NDArray<PartOf<${from}>>`,
    Cast: `NDArray<${deciders.at(-1)} | DType>`,
    Complex: "NDArray<ComplexType>",
    Plain: "NDArray",
  };
  const typed = result.replace(/\b(Array|Part|Cast|Complex|Plain)\b/g, (word) => arrays[word] ?? word);
  return typed.replace(/\((.*)\)/, (_, listed) => {
    const items = camelCase(listed);
    return items.includes(":") ? `[${items}] & { ${items} }` : `[${items}]`;
  });
}

/** @type {(shape: Shape & { needs?: string }, asMethod: boolean) => string[]} */
function overloads({ parameters, result, waits, needs }, asMethod) {
  const [generics, deciders] = [/** @type {string[]} */ ([]), asMethod ? ["T"] : []];
  const typed = parameters.slice(Number(asMethod)).map((parameter) => {
    const { name, type, default: usual, goes } = parameter;
    let spelled = goes === "repeatedly" ? `${type}[]` : type;
    // Where a function takes bits, they decide too.
    const decides = DECIDING.includes(type) || (type === "Integers" && parameters[0]?.type === type);
    if (decides && /Array|Part|Cast/.test(result)) {
      const letter = "ABCDEFGH".charAt(generics.length);
      generics.push(`${letter} extends ${spelled} = ${goes === "repeatedly" ? "[]" : "never"}`);
      deciders.push((spelled = letter));
    }
    const takesNull = usual === "None" || (name === "axis" && usual && needs !== name);
    return { ...parameter, key: camelCase(name), spelled: takesNull && needs !== name ? `${spelled} | null` : spelled };
  });
  const returned = resultType(result, deciders);
  const ending = `: ${waits ? `Promise<${returned}>` : returned};`;
  const [required, optional] = [typed.filter((found) => !found.default), typed.filter((found) => found.default)];
  // A bare truth value says too little where it is read.
  const end = optional.findIndex(({ goes, type }) => goes ?? ["Bool", "true", "false"].includes(type));
  const most = Math.min(end < 0 ? optional.length : end, MAX_OPTIONS_BY_POSITION);
  const lists = Array.from({ length: most + 1 }, (_, fewer) => {
    const placed = [...required, ...optional.slice(0, most - fewer)];
    const named = optional.slice(most - fewer);
    const fields = named.map(({ key, name, spelled }) => `${key}${name === needs ? "" : "?"}: ${spelled}`);
    const isNeeded = named.some(({ name }) => name === needs);
    const options = `{ ${fields.join("; ")} }`;
    const listed = placed.map(({ key, spelled, goes, default: usual }) =>
      goes ? `...${key}: ${spelled}` : `${key}: ${spelled}${usual && key !== needs ? " | undefined" : ""}`,
    );
    const rest = placed.find(({ goes }) => goes);
    if (fields.length === 0) return [listed];
    if (!rest) return [[...listed, `options${isNeeded ? "" : "?"}: ${options}`]];
    const withOptions = [...listed.slice(0, -1), `...${rest.key}: [...${rest.spelled}, ${options}]`];
    return isNeeded ? [withOptions] : [listed, withOptions];
  });
  const opening = generics.length > 0 ? `<${generics.join(", ")}>` : "";
  return lists.flat().map((list) => `${opening}(${list.join(", ")})${ending}`);
}

/** @type {(declaration: Declaration, asMethod: boolean) => string[]} */
function members(declaration, asMethod) {
  const { name, aliases, description, parameters } = declaration;
  const defaults = parameters.filter((found) => found.default && !["None", "False"].includes(found.default));
  const listed = defaults.map((found) => `${camelCase(found.name)} = ${found.default?.replace("True", "true")}`);
  const words = description.replace(/`[^`]*`/g, camelCase).replaceAll("*/", "* /");
  const comment = `  /** ${words}${listed.length > 0 ? ` By default, \`${listed.join(", ")}\`.` : ""} */`;
  const types = shapes(declaration).flatMap((shape) => overloads(shape, asMethod));
  // A scope has its own `array`.
  const names = [name, ...aliases].filter((spelling) => spelling !== "array").map(camelCase);
  return names.flatMap((spelling) => types.flatMap((type) => [comment, `  ${spelling}${type}`]));
}

/** @type {(file: string, text: string) => void} Leaves the time of an unchanged file, which the build goes by. */
function write(file, text) {
  const path = join(WEB, "src", file);
  if (!existsSync(path) || readFileSync(path, "utf8") !== HEADER + text) writeFileSync(path, HEADER + text);
}

export function generate() {
  const declarations = readDeclarations();
  const operands = readFileSync(join(WEB, "src/operands.ts"), "utf8").matchAll(/^export type (\w+)/gm);
  const interfaces = [
    "/** NumPy's functions. Each starts its work without waiting, unless it gives a promise. */",
    "export interface Functions {",
    ...declarations.flatMap((declaration) => members(declaration, false)),
    "}\n",
    "/** The same functions, with this array as their first argument. */",
    "export interface Methods<T extends ElementType> {",
    ...declarations.filter(isMethod).flatMap((declaration) => members(declaration, true)),
    "}\n",
  ].join("\n");
  const used = [...operands].map(([, name]) => name).filter((name) => new RegExp(`\\b${name}\\b`).test(interfaces));
  const imports = [
    'import type { ComplexType, DType, ElementType, NDArray } from "./api.js";',
    `import type { ${used.join(", ")} } from "./operands.js";`,
  ];
  write("functions.ts", `${imports.join("\n")}\n\n${interfaces}`);
  write("signatures.ts", `export const SIGNATURES = ${JSON.stringify(declarations.map(signature), null, 2)};\n`);
}
