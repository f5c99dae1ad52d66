// examples/embed.js, with real weights, against the native example.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";

import { open } from "gridstride";

import { loadEmbedder } from "../examples/embed.js";
import { WEB } from "../tools/paths.js";
import { example, PATIENCE, scratch, visit } from "./harness.js";

const FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"];
const SENTENCES = ["A kitten fell asleep.", "Knead the dough, and let it rise.", "Ça va?"];
let folder, expected;

function assertAgrees(t, embeddings) {
  assert.equal(embeddings.length, 3 * 384);
  const difference = Math.max(...embeddings.map((value, place) => Math.abs(value - expected[place])));
  t.diagnostic(`largest difference: ${difference.toExponential(1)}`);
  assert.ok(difference < 1e-5);
}

before(() => {
  const name = "sentence-transformers/all-MiniLM-L6-v2";
  folder = execFileSync("hf", ["download", "--quiet", name, ...FILES], { encoding: "utf8" }).trim();
  const [sentences, saved] = ["sentences.txt", "embeddings.csv"].map((file) => join(scratch, file));
  writeFileSync(sentences, SENTENCES.join("\n"));
  example("embed", folder, "--sentences", sentences, "--embeddings", saved);
  expected = readFileSync(saved, "utf8")
    .trim()
    .split(/[,\s]+/)
    .map(Number);
});

test("the example has under 60 lines", () => {
  assert.ok(readFileSync(join(WEB, "examples/embed.js"), "utf8").split("\n").length < 60);
});

test("MiniLM agrees with the native example under Node", PATIENCE, async (t) => {
  const embed = await loadEmbedder(await open(), async (file) => new Response(createReadStream(join(folder, file))));
  assertAgrees(t, [...(await embed(SENTENCES).read())]);
});

test("MiniLM agrees with the native example on WebGPU in Chromium", PATIENCE, async (t) => {
  const handler = (request, response, next) => {
    const file = FILES.find((name) => request.url === `/model/${name}`);
    return file ? createReadStream(join(folder, file)).pipe(response) : next();
  };
  const inPage = async (sentences) => {
    const { loadEmbedder } = await import("/examples/embed.js");
    const embed = await loadEmbedder(await gridstride.open({ backend: "webgpu" }), (file) => fetch(`/model/${file}`));
    return [...(await embed(sentences).read())];
  };
  assertAgrees(t, await visit({ handler }, (page) => page.evaluate(inPage, SENTENCES)));
});
