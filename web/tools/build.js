// Builds the package into dist/, and with --example the Rust example into examples/browser/pkg/.

import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";

import { build } from "rolldown";

import { generate } from "./generate.js";
import { ROOT, TARGET, WEB } from "./paths.js";

const TRIPLE = "wasm32-unknown-unknown";
// The toolchain for wasm may not be the usual one, so it builds in a folder of its own.
const BUILDS = join(TARGET, "wasm");
const FOR_WASM = ["--locked", "--profile=web", `--target=${TRIPLE}`, `--target-dir=${BUILDS}`];
const PATH = [process.env.GRIDSTRIDE_WASM_BIN, process.env.PATH].filter(Boolean).join(delimiter);
const FLAGS = [
  // The crate's line numbers mean nothing to JavaScript, and take 33 kB. The flag that drops them is not stable yet.
  "-Zlocation-detail=none",
  // A build for size has no vectoriser of its own, and would count vectors as costly; see src/codegen/small_lanes.rs.
  "-Ctarget-feature=+simd128",
  "-Cpasses=loop-vectorize",
  "-Cllvm-args=-force-target-instruction-cost=1",
  // A copy of over 32 bytes is one instruction, which saves 11 kB. This needs Rust 1.95.
  "-Cllvm-args=-max-store-memcpy=2",
  // The data lies after the stack. Below 1 MiB its addresses take three bytes in the code, and not four.
  "-Clink-arg=-zstack-size=720896",
];
const ENVIRONMENT = { ...process.env, PATH, RUSTC_BOOTSTRAP: "gridstride" };

/** @type {(command: string, ...args: string[]) => void} */
function run(command, ...args) {
  try {
    // Standard output is left to the command that follows the build.
    execFileSync(command, args, { cwd: ROOT, env: ENVIRONMENT, stdio: ["ignore", 2, 2] });
  } catch (error) {
    console.error(`${String(error)}\nThe build needs Rust's ${TRIPLE} target; see docs/browser.md.`);
    process.exit(1);
  }
}

/** @type {(output: string, inputs: string[]) => boolean} */
function isStale(output, inputs) {
  return !existsSync(output) || inputs.some((input) => statSync(input).mtimeMs > statSync(output).mtimeMs);
}

/** @type {(name: string, from: string, to: string) => void} */
function bind(name, from, to) {
  const wasm = join(BUILDS, TRIPLE, "web", from, `${name}.wasm`);
  if (!isStale(join(to, `${name}_bg.wasm`), [wasm])) return;
  const tool = ["--manifest-path=web/bindgen/Cargo.toml", `--target-dir=${join(BUILDS, "bindgen")}`];
  run("cargo", "run", "--locked", "--quiet", ...tool, "--", wasm, to);
}

async function buildPackage() {
  const [source, dist] = [join(WEB, "src"), join(WEB, "dist")];
  run("cargo", "rustc", "--lib", "--crate-type=cdylib", "--features=web", ...FOR_WASM, "--", ...FLAGS);
  bind("gridstride", ".", join(source, "wasm"));
  run("cargo", "build", "--manifest-path=web/solver/Cargo.toml", ...FOR_WASM);
  const solver = "gridstride_solver.wasm";
  const built = join(BUILDS, TRIPLE, "web", solver);
  if (isStale(join(source, solver), [built])) cpSync(built, join(source, solver));
  generate();
  const sources = readdirSync(source, { recursive: true, encoding: "utf8" }).map((file) => join(source, file));
  const wasm = "gridstride_bg.wasm";
  if (!isStale(join(dist, wasm), [...sources, join(WEB, "tsconfig.build.json"), import.meta.filename])) return;
  rmSync(dist, { recursive: true, force: true });
  run(process.execPath, "web/node_modules/typescript/bin/tsc", "--project", "web/tsconfig.build.json");
  const output = { file: join(dist, "index.js"), minify: true };
  await build({ input: join(source, "index.ts"), transform: { target: "es2022" }, output });
  for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) cpSync(join(ROOT, licence), join(dist, licence));
  cpSync(join(source, "wasm", wasm), join(dist, wasm));
  cpSync(join(source, solver), join(dist, solver));
}

if (process.argv.includes("--example")) {
  run("cargo", "build", "--example=browser", ...FOR_WASM);
  bind("browser", "examples", join(ROOT, "examples/browser/pkg"));
} else {
  await buildPackage();
}
