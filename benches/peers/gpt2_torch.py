"""Times GPT-2 with random weights in plain PyTorch on CUDA, and prints JSON lines.

Usage: gpt2_torch.py f32|f16|train...      Only the first job of a process has cold first tokens.
"""

import json
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Weights = dict[str, Tensor]
#: Gets a layer's number, and its queries, keys and values as [batch, heads, positions, size].
Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]

LAYERS, HEADS, WIDTH, VOCABULARY, CONTEXT = 12, 12, 768, 50257, 1024
SIZE = WIDTH // HEADS
PROMPT, COUNT = 512, 128


def now() -> float:
    """In milliseconds."""
    torch.cuda.synchronize()
    return time.perf_counter() * 1e3


def show(what: str, mode: str, dtype: torch.dtype, **times: float) -> None:
    print(json.dumps({"what": what, "mode": mode, "dtype": str(dtype).split(".")[1], "times": times}), flush=True)


def random_weights(dtype: torch.dtype) -> Weights:
    d = WIDTH
    shapes = {"wte.weight": [VOCABULARY, d], "wpe.weight": [CONTEXT, d], "ln_f.weight": [d], "ln_f.bias": [d]}
    parts = {"ln_1": [d], "attn.c_attn": [d, 3 * d], "attn.c_proj": [d, d]}
    parts |= {"ln_2": [d], "mlp.c_fc": [d, 4 * d], "mlp.c_proj": [4 * d, d]}
    for layer in range(LAYERS):
        for name, shape in parts.items():
            shapes |= {f"h.{layer}.{name}.weight": shape, f"h.{layer}.{name}.bias": shape[-1:]}
    torch.manual_seed(0)
    means = {name: float("ln_" in name and name.endswith("weight")) for name in shapes}
    return {name: (torch.randn(shape) * 0.02 + means[name]).to(dtype) for name, shape in shapes.items()}


def layers(w: Weights, x: Tensor, attend: Attend) -> Tensor:
    def linear(name: str, x: Tensor) -> Tensor:
        return torch.addmm(w[name + ".bias"], x.flatten(0, 1), w[name + ".weight"]).unflatten(0, x.shape[:2])

    def norm(name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x, (WIDTH,), w[name + ".weight"], w[name + ".bias"], 1e-5)

    batch, count, _ = x.shape
    for i in range(LAYERS):
        qkv = linear(f"h.{i}.attn.c_attn", norm(f"h.{i}.ln_1", x))
        q, k, v = (part.view(batch, count, HEADS, SIZE).transpose(1, 2) for part in qkv.split(WIDTH, dim=2))
        x = x + linear(f"h.{i}.attn.c_proj", attend(i, q, k, v).transpose(1, 2).reshape(batch, count, WIDTH))
        hidden = F.gelu(linear(f"h.{i}.mlp.c_fc", norm(f"h.{i}.ln_2", x)), approximate="tanh")
        x = x + linear(f"h.{i}.mlp.c_proj", hidden)
    return norm("ln_f", x)


def next_token(w: Weights, cache: list[list[Tensor]], ids: list[int], start: int) -> int:
    """After a whole prompt at 0, or after one token."""
    end = start + len(ids)

    def attend(i: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = cache[i]
        keys[:, :, start:end], values[:, :, start:end] = k, v
        return F.scaled_dot_product_attention(q, keys[:, :, :end], values[:, :, :end], is_causal=len(ids) > 1)

    x = F.embedding(torch.tensor([ids], device="cuda"), w["wte.weight"]) + w["wpe.weight"][start:end]
    return int(F.linear(layers(w, x, attend)[:, -1], w["wte.weight"]).argmax(-1).item())


def graph_decode(w: Weights, cache: list[list[Tensor]], first: int, is_fused: bool) -> float:
    """The time of one captured step, over a masked cache that is just long enough."""
    total, dtype = PROMPT + COUNT, w["wte.weight"].dtype
    token, position, places = torch.tensor([[first]]), torch.tensor([PROMPT]), torch.arange(total)

    def step() -> None:
        mask = torch.zeros(total, dtype=dtype).masked_fill(places > position, float("-inf")).view(1, 1, 1, total)

        def attend(i: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            keys, values = (old.index_copy_(2, position, new)[:, :, :total] for old, new in zip(cache[i], (k, v)))
            if is_fused:
                return F.scaled_dot_product_attention(q, keys, values, attn_mask=mask)
            return torch.softmax(torch.add(mask, q @ keys.transpose(2, 3), alpha=SIZE**-0.5), -1) @ values

        x = F.embedding(token, w["wte.weight"]) + F.embedding(position, w["wpe.weight"])
        token.copy_(F.linear(layers(w, x, attend)[:, -1], w["wte.weight"]).argmax(-1, keepdim=True))
        position.add_(1)

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        step()
    for _ in range(2):
        token.fill_(first)
        position.fill_(PROMPT)
        start = now()
        for _ in range(COUNT):
            graph.replay()
            token.item()
    return (now() - start) / COUNT


def decode(dtype: torch.dtype) -> None:
    with torch.device("cuda"):
        w, prompt = random_weights(dtype), torch.randint(VOCABULARY, (PROMPT,)).tolist()
        cache = [[torch.zeros((1, HEADS, CONTEXT, SIZE), dtype=dtype) for _ in range(2)] for _ in range(LAYERS)]
    start = now()
    first = next_token(w, cache, prompt, 0)
    next_token(w, cache, [first], PROMPT)
    first_two = now() - start
    # The second round is the one that counts.
    for _ in range(2):
        token, start = first, now()
        for n in range(COUNT):
            token = next_token(w, cache, [token], PROMPT + n)
    show("gpt2_inference", "eager", dtype, first_two_tokens_ms=first_two, ms_per_token=(now() - start) / COUNT)
    with torch.device("cuda"):
        quickest = min(graph_decode(w, cache, first, is_fused) for is_fused in (True, False))
    show("gpt2_inference", "compiled", dtype, ms_per_token=quickest)


def train(steps: int = 10) -> None:
    with torch.device("cuda"):
        w = {name: array.requires_grad_() for name, array in random_weights(torch.float32).items()}
        text = torch.randint(VOCABULARY, (8, PROMPT + 1))
    inputs, targets = text[:, :-1].contiguous(), text[:, 1:].reshape(-1)
    optimizer = torch.optim.Adam(list(w.values()), lr=1e-4)

    def step() -> None:
        x = F.embedding(inputs, w["wte.weight"]) + w["wpe.weight"][:PROMPT]
        x = layers(w, x, lambda _, q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True))
        loss = F.cross_entropy(F.linear(x, w["wte.weight"]).view(-1, VOCABULARY), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)
        loss.item()

    step()
    step()
    torch.cuda.reset_peak_memory_stats()
    start = now()
    for _ in range(steps):
        step()
    each, peak = (now() - start) / steps, torch.cuda.max_memory_allocated() >> 20
    show("gpt2_train", "eager", torch.float32, ms_per_step=each, peak_mib=peak)


if __name__ == "__main__":
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    # cuDNN's attention builds a plan for every new length, which would make eager decoding unfairly slow.
    torch.backends.cuda.enable_cudnn_sdp(False)
    for job in sys.argv[1:]:
        if job == "train":
            train()
        else:
            decode({"f32": torch.float32, "f16": torch.float16}[job])
        torch.cuda.empty_cache()
