import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { free, GridstrideError, open, toSafetensors } from "gridstride";

import { WEB } from "../tools/paths.js";
import { matchEach, PATIENCE, scratch, visit } from "./harness.js";

/** `scripts/long.sh fuzz` asks for more. */
const FUZZ_SECONDS = Number(process.env.GRIDSTRIDE_FUZZ_SECONDS ?? 0);
const python = (...args) => execFileSync("python3", args, { cwd: scratch, encoding: "utf8" });
const bytesOf = (file) => readFileSync(join(scratch, file));
const plain = (value) => JSON.parse(JSON.stringify(value));
let device, held;

/** Also runs in a page. */
async function contents(device, file, source) {
  const arrays = file.endsWith(".npy") ? { "": await device.load(source) } : (await device.loadArchive(source)).arrays;
  const entries = Object.entries(arrays).map(async ([name, x]) => [name, x.shape, Array.from(await x.read(), Number)]);
  return Promise.all(entries);
}

function assertHolds(file, found) {
  assert.deepEqual(plain(found).sort(), plain(held[file]).sort(), file);
}

/** `taken` is told how much has been asked for. */
function trickle(bytes, size, taken = () => {}) {
  let end = 0;
  const pull = (stream) => {
    if (end >= bytes.length) return stream.close();
    stream.enqueue(bytes.subarray(end, (end += size)));
    taken(end);
  };
  return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }));
}

function seeded(seed) {
  return (limit) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
}

function* rounds(count) {
  const end = performance.now() + FUZZ_SECONDS * 1000;
  for (let round = 0; round < count || performance.now() < end; round++) yield round;
}

before(async () => {
  [device, held] = [await open(), JSON.parse(python(join(WEB, "tests/files.py")))];
});

test("Python's files load from bytes, paths, blobs and responses, however they are cut up", async () => {
  for (const file of Object.keys(held)) {
    const [bytes, path] = [bytesOf(file), join(scratch, file)];
    const sources = [bytes, path, pathToFileURL(path), new Blob([bytes]), Promise.resolve(trickle(bytes, 7))];
    for (const source of sources) assertHolds(file, await contents(device, file, source));
  }
});

test("they load onto WebGPU from a server, and 64-bit floats only as another type", PATIENCE, async () => {
  cpSync(join(WEB, "dist"), join(scratch, "dist"), { recursive: true });
  cpSync(join(WEB, "tools/blank.html"), join(scratch, "tools/blank.html"));
  await visit({ folder: scratch }, async (page) => {
    await page.evaluate(`gridstride.open({ backend: "webgpu" }).then((opened) => void (device = opened))`);
    for (const file of Object.keys(held)) {
      assertHolds(file, await page.evaluate(`(${contents})(device, "${file}", fetch("/${file}"))`));
    }
    assert.match(await page.evaluate(`device.load("/double.npy").catch(String)`), /float64: load it as another type/);
    const narrowed = `device.load("/double.npy", { dtype: "float32" }).then((x) => x.toList())`;
    assert.deepEqual(await page.evaluate(narrowed), [0.5, 1.5]);
  });
});

test("an array is uploaded before the next has arrived", async () => {
  python("-c", "import numpy as np; np.savez('two.npz', a=np.ones(50_000, 'f'), b=np.ones(50_000, 'f'))");
  const x = device.ones(50_000);
  const saved = new Uint8Array(await (await toSafetensors({ a: x, b: x })).arrayBuffer());
  for (const bytes of [bytesOf("two.npz"), saved]) {
    const start = device.counters().bytesUploaded;
    let arrived = 0;
    await device.loadArchive(
      trickle(bytes, 1000, (end) => (arrived = device.counters().bytesUploaded > start ? arrived : end)),
    );
    assert.ok(arrived >= 200_000 && arrived < 230_000, `${arrived} bytes came first`);
  }
});

test("options choose arrays and types, and keep weights quantized", async () => {
  const dtype = (name, stored) => (stored === "float16" ? "float32" : name === "count" ? "int8" : undefined);
  const some = await device.loadArchive(bytesOf("a.safetensors"), { dtype, filter: (name) => name.length < 7 });
  const types = Object.entries(some.arrays).map(([name, x]) => `${name} ${x.dtype}`);
  assert.deepEqual(types.sort(), ["count int8", "empty float32", "half float32", "scalar uint8"]);
  assert.deepEqual(some.metadata, { format: "np" });

  const { arrays, quantized, metadata } = await device.loadArchive(bytesOf("a.gguf"), { quantized: true });
  assert.deepEqual(
    [Object.keys(arrays), Object.keys(quantized)],
    [
      ["F16", "BF16"],
      ["Q4_0", "Q8_0"],
    ],
  );
  assert.deepEqual([metadata.tokens[8999], metadata.large], ["token 8999", 2n ** 60n + 1n]);
  const { codes, scales, offsets, bits } = quantized.Q4_0;
  const product = await device.eye(64).quantizedMatmul(codes, scales, offsets, bits).T.read();
  assert.deepEqual(plain([...product]), plain(held["a.gguf"][0][2]));
});

test("Python reads what toSafetensors writes", async () => {
  const { arrays } = await device.loadArchive(bytesOf("stored.npz"));
  writeFileSync(join(scratch, "ours.safetensors"), new Uint8Array(await (await toSafetensors(arrays)).arrayBuffer()));
  const script = `import numpy as np, safetensors.numpy as s
ours, theirs = s.load_file("ours.safetensors"), np.load("stored.npz")
print(len(ours), all(np.array_equal(ours[k], v) and ours[k].dtype == v.dtype for k, v in theirs.items()))`;
  assert.equal(python("-c", script).trim(), "6 True");
});

test("a bad file gets an error that names the cause, and leaves no array", async () => {
  const safetensors = (header) => new Blob([BigUint64Array.of(BigInt(header.length)), header, new Uint8Array(8)]);
  const entry = (dtype, shape, end) => JSON.stringify({ dtype, shape, data_offsets: [0, end] });
  const damaged = Uint8Array.from(bytesOf("stored.npz"));
  damaged[200] ^= 1;
  const sources = [
    new Blob(["version https://git-lfs.github.com/spec/v1\n"]),
    new Uint8Array(),
    new Response("", { status: 404 }),
    join(scratch, "absent.npz"),
    bytesOf("a.npy"),
    damaged,
    ...["a.safetensors", "deflated.npz", "a.gguf"].map((file) => bytesOf(file).subarray(0, bytesOf(file).length - 400)),
    safetensors(`{"a":${entry("F32", [3], 8)}}`),
    safetensors(`{"a":${entry("F32", [2], 8)},"b":${entry("F32", [1], 4)}}`),
    safetensors(`{"a":${entry("F8_E4M3", [8], 8)}}`),
    safetensors(`{"a":${entry("F32", [2 ** 20, 2 ** 20], 2 ** 42)}}`),
    {},
  ];
  const [errors, before] = [[], device.counters().bytesInUse];
  for (const source of sources)
    errors.push(await device.loadArchive(source).catch((error) => `${error.kind}: ${error.message}`));
  matchEach(errors, [
    /^Io: .* it starts with "version https:\/\/git-lfs/,
    /^Io: .* it is empty$/,
    /^Io: .* the status 404$/,
    /ENOENT.*absent.npz/,
    /^Argument: .* call load$/,
    /^Io: array `half`: .* the checksum differs$/,
    /^Io: .*cut short/,
    /^Io: .*cut short/,
    /^Io: .*cut short/,
    /^Io: .* the shape of `a` does not fit its 8 bytes$/,
    /^Io: array `b`: it overlaps/,
    /^Type: array `a`: the type F8_E4M3 is not supported/,
    /^Limit: array `a`: shape \[1048576, 1048576\]/,
    /^Argument: bytes are wanted/,
  ]);
  assert.ok(device.counters().bytesInUse <= before);
});

test("fuzz: a changed file loads or is refused, and a changed .npz never gives other values", async () => {
  const [random, files] = [seeded(1), Object.keys(held)];
  for (const round of rounds(1500)) {
    const file = files[round % files.length];
    const bytes = Uint8Array.from(bytesOf(file));
    const reach = file.endsWith("gguf") && random(2) ? 1000 : bytes.length;
    for (let changes = random(3); changes >= 0; changes--)
      bytes[(bytes.length - 1 - random(reach) + random(2) * reach) % bytes.length] = [0, 255, random(256)][random(3)];
    const source = random(5) ? bytes : bytes.subarray(0, random(bytes.length));
    const found = await device.scope((scope) => contents(scope, file, source)).catch((error) => error);
    if (!Array.isArray(found))
      assert.ok(found instanceof GridstrideError && found.kind !== "Internal", `round ${round}: ${found}`);
    else if (file.endsWith("npz")) {
      const known = held[file].map(([, ...rest]) => JSON.stringify(rest));
      for (const [, ...rest] of found) assert.ok(known.includes(JSON.stringify(rest)), `round ${round}`);
    }
  }
});

test("fuzz: a subscript as text means what it does in a formula, or is refused", async () => {
  const [random, x] = [seeded(2), device.arange(60).reshape([3, 4, 5])];
  const pieces = [":", ":", ":", ",", ",", " ", "-", "1", "2", "-1", "...", "None", "99999999999", "0"];
  let valid = 0;
  for (const round of rounds(5000)) {
    const text = Array.from({ length: 1 + random(7) }, () => pieces[random(pieces.length)]).join("");
    const y = await (async () => x.slice(text))().catch((error) => error);
    if (y instanceof Error) assert.ok(y instanceof GridstrideError && y.kind !== "Internal", `round ${round}: ${y}`);
    else {
      // A formula takes no leading zeros, and no integer past 64 bits.
      const wanted = await device.run(`x[${text.replace(/\b0+(?=\d)/g, "").replace(/\d{12,}/g, "99999999999")}]`, {
        x,
      });
      assert.deepEqual([y.shape, await y.read()], [wanted.shape, await wanted.read()], text);
      free(y, wanted);
      valid++;
    }
  }
  assert.ok(valid > 500);
});
