"""Times GPT-2's decoding with random weights in NumPy, after 512 positions, and prints a JSON line."""

import json
import time

import numpy as np

LAYERS, HEADS, WIDTH, VOCABULARY, CONTEXT = 12, 12, 768, 50257, 1024
PROMPT, COUNT = 512, 32
RANDOM = np.random.default_rng(0)


def draw(*shape: int) -> np.ndarray:
    return RANDOM.standard_normal(shape, np.float32) * np.float32(0.02)


class Linear:
    def __init__(self, inputs: int, outputs: int) -> None:
        self.weights, self.bias = draw(outputs, inputs), draw(outputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.weights @ x + self.bias)


class Norm:
    def __init__(self) -> None:
        self.weight, self.bias = draw(WIDTH) + 1, draw(WIDTH)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray((x - x.mean()) / np.sqrt(x.var() + 1e-5) * self.weight + self.bias)


class Layer:
    def __init__(self) -> None:
        self.norms, self.cache = (Norm(), Norm()), draw(2, HEADS, CONTEXT, WIDTH // HEADS)
        self.split, self.mix = Linear(WIDTH, 3 * WIDTH), Linear(WIDTH, WIDTH)
        self.up, self.down = Linear(WIDTH, 4 * WIDTH), Linear(4 * WIDTH, WIDTH)

    def __call__(self, x: np.ndarray, position: int) -> np.ndarray:
        qkv = self.split(self.norms[0](x)).reshape(3, HEADS, -1)
        self.cache[:, :, position] = qkv[1:]
        keys, values = self.cache[:, :, : position + 1]
        scores = qkv[0, :, None] @ keys.mT * 0.125
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        x = x + self.mix((weights @ values / weights.sum(-1, keepdims=True)).ravel())
        h = self.up(self.norms[1](x))
        return np.asarray(x + self.down(0.5 * h * (1 + np.tanh(0.7978845608 * (h + 0.044715 * h * h * h)))))


def main() -> None:
    tokens, places = draw(VOCABULARY, WIDTH), draw(CONTEXT, WIDTH)
    layers, norm, token = [Layer() for _ in range(LAYERS)], Norm(), 0
    # The second round is the one that counts.
    for _ in range(2):
        start = time.perf_counter()
        for position in range(PROMPT, PROMPT + COUNT):
            x = tokens[token] + places[position]
            for layer in layers:
                x = layer(x, position)
            token = int((tokens @ norm(x)).argmax())
    assert x.dtype == np.float32
    times = {"ms_per_token": (time.perf_counter() - start) * 1e3 / COUNT}
    print(json.dumps({"what": "gpt2_inference", "mode": "eager", "dtype": "float32", "times": times}))


if __name__ == "__main__":
    main()
