import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "playground/dist", "src/wasm", "src/{functions,signatures}.ts"] },
  js.configs.recommended,
  // Tests and tools run in Node, and send functions to a page.
  { files: ["**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser, gridstride: "readonly" } } },
  { files: ["tests/**/*.ts"], extends: [typescript.configs.recommended] },
  {
    files: ["src/**/*.ts", "playground/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
);
