// The page that chats, with tiny models that the tests write and serve.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { runnerImport } from "vite";

import { serve } from "../tools/browser.js";
import { WEB } from "../tools/paths.js";
import { PATIENCE, scratch, visit } from "./harness.js";
import { answer, CONFIG, endless, randomWeights, safetensors, TOKENIZER, writeFolder } from "./playground_llama.js";
import { button, fitsWidth, forbidWasm, loseDevice, SITE, watchDevice } from "./playground_visitor.js";

const MODELS = join(scratch, "models");
/** With this seed, both answers are short and the first has markup. */
const WEIGHTS = randomWeights(2);
const QUESTIONS = ["Hi <b>there</b><|im_end|>", "And then?"];
const FIRST_ANSWER = answer(WEIGHTS, [QUESTIONS[0]]);
const DIALOGUE = [
  QUESTIONS[0],
  FIRST_ANSWER,
  QUESTIONS[1],
  answer(WEIGHTS, [QUESTIONS[0], FIRST_ANSWER, QUESTIONS[1]]),
];

const without = (weights, unwanted) => Object.fromEntries(Object.entries(weights).filter(([name]) => !unwanted(name)));
let server;
let requests = [];

/** Pretends to be a server that is down, wants a login, or never ends a download. */
function misbehave(request, response, next) {
  requests.push(request.url);
  response.setHeader("access-control-allow-origin", "*");
  if (request.url.startsWith("/down/")) request.socket.destroy();
  else if (request.url.startsWith("/private/")) response.writeHead(401).end();
  else if (request.url === "/stalled/model.safetensors") {
    const header = Buffer.from(BigUint64Array.of(4_000_000n).buffer);
    response.writeHead(200, { "content-length": 5e6 }).write(Buffer.concat([header, Buffer.alloc(1.4e6, "{")]));
  } else next();
}

/** Writes a model with some of its files changed, and gives its address. */
function publish(name, changes = {}) {
  writeFolder(join(MODELS, name), {
    "config.json": CONFIG,
    "tokenizer.json": TOKENIZER,
    "tokenizer_config.json": {},
    "model.safetensors": safetensors(WEIGHTS),
    ...changes,
  });
  return server.url + name;
}

before(async () => {
  writeFolder(MODELS, {});
  server = await serve(MODELS, misbehave);
});
after(() => server.close());

function onChat(name, body, { webgpu = false } = {}) {
  test(name, PATIENCE, () =>
    visit({ folder: SITE, path: "chat.html", webgpu, before: forbidWasm }, async (page) => {
      requests = [];
      await page.getByLabel("Temperature").fill("0");
      await body(page);
    }),
  );
}

const messages = (page) => page.locator(".message").allTextContents();
const loaded = (page) => button(page, "Change").waitFor();
const answered = (page) => page.locator("#log[aria-busy=false]").waitFor();

async function load(page, address) {
  await page.getByLabel("Hugging Face name").fill(address);
  await button(page, "Load").click();
}

async function ask(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.locator("#send:enabled").press("Enter");
  await answered(page);
}

async function pick(page, name) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, "Open a folder").click()]);
  await chooser.setFiles(join(MODELS, name));
}

onChat("a conversation has the greedy text of a plain forward pass, shown as text", async (page) => {
  const address = publish("tiny");
  await page.locator("#device[data-backend=cpu]").waitFor();
  await page.getByLabel("Hugging Face name").fill(address);
  assert.ok(await button(page, "Send").isDisabled());
  assert.deepEqual(requests, []);
  await load(page, address);
  for (const question of QUESTIONS) await ask(page, question);
  assert.match(FIRST_ANSWER, /<hr>/);
  assert.deepEqual(await messages(page), DIALOGUE);
  assert.equal(await page.locator(".message *").count(), 0);
  await page.setViewportSize({ width: 360, height: 720 });
  assert.ok(await fitsWidth(page));

  await button(page, "New chat").click();
  await ask(page, QUESTIONS[0]);
  assert.deepEqual(await messages(page), DIALOGUE.slice(0, 2));
  await button(page, "New chat").click();
  await page.getByLabel("Temperature").fill("1.5");
  await ask(page, QUESTIONS[0]);
  assert.notEqual((await messages(page))[1], FIRST_ANSWER);
});

onChat("a picked folder can have its weights in several files, and they can be quantized", async (page) => {
  const fileOf = (name) => (name.includes("layers.1") ? "second.safetensors" : "first.safetensors");
  const part = (file) => safetensors(without(WEIGHTS, (name) => fileOf(name) !== file));
  const places = Object.keys(WEIGHTS).map((name) => [`${name}.weight`, fileOf(name)]);
  publish("parts", {
    "tokenizer_config.json": undefined,
    "model.safetensors": undefined,
    "model.safetensors.index.json": { weight_map: Object.fromEntries(places) },
    "first.safetensors": part("first.safetensors"),
    "second.safetensors": part("second.safetensors"),
  });
  publish("parts/nested", { "config.json": { model_type: "other" } });
  for (const bits of ["4", "8"]) {
    await page.getByRole("combobox", { name: "Weights" }).selectOption(bits);
    await pick(page, "parts");
    await page.getByText(`parts, in ${bits} bits`).waitFor();
    await ask(page, QUESTIONS[0]);
    assert.equal((await messages(page))[1].slice(0, 12), FIRST_ANSWER.slice(0, 12));
    await button(page, "New chat").click();
    await button(page, "Change").click();
  }
  assert.deepEqual(requests, []);
});

onChat("a model without a head of its own uses its embedding", async (page) => {
  const tied = without(WEIGHTS, (name) => name === "lm_head");
  await load(page, publish("tied", { "model.safetensors": safetensors(tied) }));
  await ask(page, "Hi");
  assert.deepEqual(await messages(page), ["Hi", answer(tied, ["Hi"])]);
});

onChat("an answer can be stopped, and a full context gets a message", async (page) => {
  const weights = endless(WEIGHTS);
  await load(page, publish("endless", { "model.safetensors": safetensors(weights) }));
  // From inside the page, the click cannot come too late.
  await page.locator("#log").evaluate((log) => {
    const observer = new MutationObserver(() => {
      if (log.lastChild.textContent.length < 5) return;
      observer.disconnect();
      document.getElementById("send").click();
    });
    observer.observe(log, { childList: true, subtree: true });
  });
  await ask(page, "Hi");
  const [, start] = await messages(page);
  assert.ok(start.length < 15 && answer(weights, ["Hi"]).startsWith(start));

  await ask(page, "Go on");
  assert.equal((await messages(page))[3], answer(weights, ["Hi", start, "Go on"]));
  assert.match(await page.getByRole("alert").textContent(), /context of 400 tokens is full/);
  await ask(page, "More");
  assert.match(await page.getByRole("alert").textContent(), /does not fit.*start a new chat/);
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "More");
  await button(page, "New chat").click();
  assert.equal(await page.getByRole("alert").count(), 0);
  await ask(page, "More");
  assert.deepEqual(await messages(page), ["More", answer(weights, ["More"])]);
});

onChat("each model that cannot run gets its message, and a good one loads afterwards", async (page) => {
  const configured = (changes) => ({ "config.json": { ...CONFIG, ...changes } });
  const faults = [
    [{ "config.json": undefined }, /has no config\.json/],
    [{ "config.json": Buffer.from("<html>") }, /config\.json cannot be read/],
    [configured({ model_type: "gpt2" }), /type "llama", not "gpt2"/],
    [configured({ rope_scaling: { factor: 2 } }), /does not support \{"factor":2\} as rope_scaling/],
    [configured({ rope_parameters: { rope_type: "yarn" } }), /does not support "yarn" as rope_type/],
    [configured({ rms_norm_eps: undefined }), /lacks a positive number as rms_norm_eps/],
    [configured({ num_hidden_layers: 3 }), /weights lack model\.layers\.2\./],
    [configured({ num_key_value_heads: 4 }), /weights do not fit config\.json/],
    [{ "tokenizer.json": undefined }, /has no tokenizer\.json/],
    [{ "tokenizer.json": {} }, /tokenizer\.json cannot be read/],
    [{ "tokenizer.json": { ...TOKENIZER, added_tokens: [] } }, /ChatML.*no token <\|im_start\|>/],
    [{ "model.safetensors": undefined }, /has no model\.safetensors$/],
    [{ "model.safetensors": safetensors(WEIGHTS).subarray(0, -9) }, /model\.safetensors cannot be read.*cut short/],
    [{ "model.safetensors": undefined, "model.safetensors.index.json": { weight_map: { a: "b" } } }, /has no b$/],
  ];
  const addresses = [
    ["just words", /neither a name on Hugging Face.*nor a URL/],
    [`${server.url}down`, /cannot be reached/],
    [`${server.url}private`, /wants a login/],
    ...faults.map(([changes, message], index) => [publish(`faulty${index}`, changes), message]),
  ];
  for (const [address, message] of addresses) {
    await load(page, address);
    assert.match(await page.getByRole("alert").textContent(), message);
  }

  await load(page, publish("stalled"));
  await page.getByText("1 of 5 MB").waitFor();
  await button(page, "Cancel").click();
  await load(page, publish("tiny"));
  await ask(page, QUESTIONS[0]);
  assert.deepEqual(await messages(page), DIALOGUE.slice(0, 2));
});

onChat(
  "on WebGPU the text is the same, and the conversation outlives a lost device",
  async (page) => {
    await page.locator("#device[data-backend=webgpu]").waitFor();
    const [worker] = page.workers();
    await worker.evaluate(watchDevice);
    await load(page, publish("tiny"));
    await ask(page, QUESTIONS[0]);
    await worker.evaluate(loseDevice);
    await page.getByText(/The device failed: .*lost/).waitFor();
    assert.ok(await button(page, "Send").isDisabled());
    await button(page, "Load the model again").click();
    await loaded(page);
    await ask(page, QUESTIONS[1]);
    assert.deepEqual(await messages(page), DIALOGUE);
  },
  { webgpu: true },
);

test("a name or a page on Hugging Face stands for the folder of its files", async () => {
  const { sourceAt } = (await runnerImport(join(WEB, "playground/chat/source.ts"))).module;
  const folders = {
    "some-one/model-1.5": "https://huggingface.co/some-one/model-1.5/resolve/main/",
    "https://huggingface.co/owner/model/": "https://huggingface.co/owner/model/resolve/main/",
    "https://huggingface.co/owner/model/tree/v2": "https://huggingface.co/owner/model/resolve/v2/",
    "http://localhost:8000/models/tiny": "http://localhost:8000/models/tiny/",
  };
  for (const [address, url] of Object.entries(folders)) assert.equal(sourceAt(address).url, url);
  for (const address of ["example.com/model", "model", "file:///model"])
    assert.throws(() => sourceAt(address), /neither/);
});
