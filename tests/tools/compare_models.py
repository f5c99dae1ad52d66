#!/usr/bin/env python3
"""Checks the examples `embed`, `gpt2` and `chat`, with real weights, against Hugging Face's `transformers`.

By default it compares with the few results in tests/data/models.json. With --long it runs `transformers`, which needs
PyTorch, compares every number and the perplexity of quantized weights, and fine-tunes. --record writes that file anew.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
RECORD = ROOT / "tests/data/models.json"
TEXT = ROOT / "docs/arrays.md"
NAMES = {
    "embed": "sentence-transformers/all-MiniLM-L6-v2",
    "gpt2": "openai-community/gpt2",
    "chat": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
SENTENCES = ["A kitten fell asleep.", "Knead the dough until it is smooth, and let it rise for an hour.", "Ça va?"]
PROMPT, SYSTEM = "What is the capital of France?", "Be brief."
TOKENS, RECORDED = 4, 64
TOLERANCE = 1e-3


def independent(example: str) -> tuple[np.ndarray, str]:
    """The embeddings, or the logits after the prompt and the likeliest text."""
    import torch
    from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

    torch.set_grad_enabled(False)
    tokenizer = AutoTokenizer.from_pretrained(NAMES[example])
    if example == "embed":
        given = tokenizer(SENTENCES, padding=True, return_tensors="pt")
        outputs = AutoModel.from_pretrained(NAMES[example])(**given).last_hidden_state
        return torch.nn.functional.normalize((outputs * given.attention_mask[..., None]).sum(1)).numpy(), ""
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": PROMPT}]
    text = PROMPT
    if example == "chat":
        text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    given = tokenizer(text, return_tensors="pt")
    model = AutoModelForCausalLM.from_pretrained(NAMES[example], dtype=torch.float32)
    reply = model.generate(**given, max_new_tokens=TOKENS, do_sample=False)[0, -TOKENS:]
    return model(**given).logits[:, -1].numpy(), tokenizer.decode(reply)


def independent_perplexities() -> tuple[float, float]:
    """With the weights as they are, and in Q4_0 wherever `chat --bits 4` has 4 bits, and otherwise in Q8_0."""
    import gguf
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    ids = AutoTokenizer.from_pretrained(NAMES["chat"])(TEXT.read_text(), return_tensors="pt").input_ids[:, :1000]
    model = AutoModelForCausalLM.from_pretrained(NAMES["chat"], dtype=torch.float32)
    whole = model(ids, labels=ids).loss.exp().item()
    for name, weights in model.named_parameters():
        kind = gguf.GGMLQuantizationType["Q8_0" if "embed" in name else "Q4_0"]
        if weights.ndim == 2:
            weights.data = torch.from_numpy(gguf.dequantize(gguf.quantize(weights.data.numpy(), kind), kind))
    return whole, model(ids, labels=ids).loss.exp().item()


def some(numbers: np.ndarray) -> np.ndarray:
    return numbers.ravel()[:: numbers.size // RECORDED]


def compare(run: Callable[..., str], example: str, folder: Path, want: Any, text: str) -> None:
    saved, greedy = folder / "saved.npy", ("--prompt", PROMPT, "--temperature=0", f"--tokens={TOKENS}")
    (folder / "sentences.txt").write_text("\n".join(SENTENCES))
    options = {
        "embed": ("--sentences", folder / "sentences.txt", "--best=1", "--embeddings", saved),
        "gpt2": ("generate", *greedy, "--logits", saved),
        "chat": (*greedy, "--system", SYSTEM, "--logits", saved),
    }
    printed, got = run(example, *options[example]), np.load(saved)
    error = abs((got if np.ndim(want) > 1 else some(got)) - want).max()
    print(f"{example} is within {error:.1e} of transformers, and printed {printed!r}")
    assert error < TOLERANCE and printed.endswith(f"{text or SENTENCES[1]}\n"), text


def train(run: Callable[..., str], folder: Path) -> None:
    """Going on from a saved folder must be the same as not stopping."""
    (folder / "text.txt").write_text("Arrays are values, and a write never shows through another array. " * 9)
    options = ("--text", folder / "text.txt", "--batch=2", "--length=16")
    whole = run("gpt2", "fine-tune", *options, "--steps=4")
    first = run("gpt2", "fine-tune", *options, "--steps=2", "--save", folder / "tuned")
    assert first + run("gpt2", "fine-tune", folder / "tuned", *options, "--steps=2") == whole, whole
    losses = [float(line.split()[-1]) for line in whole.splitlines()]
    print(f"fine-tuning took the loss from {losses[0]} to {losses[-1]}")
    assert losses[-1] < 0.7 * losses[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the folder of the built examples")
    parser.add_argument("device")
    parser.add_argument("only", nargs="*", default=list(NAMES), metavar="example")
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()

    def run(example: str, *arguments: str | Path) -> str:
        command, environment = [options.examples / example, *arguments], {"GRIDSTRIDE_DEVICE": options.device}
        return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout.decode()

    if options.record:
        results = {example: independent(example) for example in NAMES}
        kept = {name: [some(x).astype(float).round(5).tolist(), text] for name, (x, text) in results.items()}
        RECORD.write_text(json.dumps(kept) + "\n")
    with tempfile.TemporaryDirectory() as folder:
        for example in options.only:
            want = independent(example) if options.long else json.loads(RECORD.read_text())[example]
            compare(run, example, Path(folder), *want)
        if options.long and "gpt2" in options.only:
            train(run, Path(folder))
    if options.long and "chat" in options.only:
        whole, of_gguf = independent_perplexities()
        ours = [float(run("chat", "--perplexity", TEXT, *bits)) for bits in ([], ["--bits=8"], ["--bits=4"])]
        print(f"the perplexity is {ours} whole, in 8 bits and in 4; {whole:.4f} in transformers, {of_gguf:.4f} in Q4_0")
        assert abs(ours[0] / whole - 1) < TOLERANCE and ours[1] < 1.02 * whole and ours[2] <= of_gguf


if __name__ == "__main__":
    main()
