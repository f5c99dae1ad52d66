#!/usr/bin/env python3
"""Times the programs of examples/ in eager PyTorch with TF32 off, on an NVIDIA GPU.

Usage: torch_programs.py MODEL.safetensors [LOGITS.npy]

With a second path it also writes the logits that examples/resnet.rs checks against, from torchvision in float64.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file

CAT = Path(__file__).resolve().parents[2] / "examples/data/cat.png"


def report(name: str, count: int, step: Callable[[], object]) -> None:
    for _ in range(2):
        step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count - 2):
        step()
    torch.cuda.synchronize()
    print(f"{name}: {(time.perf_counter() - start) * 1e3 / (count - 2):.3f} ms each", flush=True)


def photo(height: int, width: int) -> torch.Tensor:
    planes = [plane.convert("F").resize((width, height), Image.Resampling.BICUBIC) for plane in Image.open(CAT).split()]
    return torch.from_numpy(np.stack([np.asarray(plane) for plane in planes], -1))


def heat() -> None:
    u = torch.rand(4097, 4097, device="cuda")

    def step() -> None:
        neighbours = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += (neighbours - 4 * u[1:-1, 1:-1]) * 0.2

    report("heat", 200, step)


def nbody() -> None:
    position, velocity = torch.randn(2, 32768, 3, device="cuda")

    def step() -> None:
        position.add_(0.005 * velocity)
        apart = position[None] - position[:, None]
        squared = apart.square().sum(-1, keepdim=True) + 0.01
        velocity.add_(0.01 * (apart / (squared * squared.sqrt())).mean(1))
        position.add_(0.005 * velocity)

    report("nbody", 12, step)


def kmeans() -> None:
    colours = photo(800, 1250).reshape(-1, 3).cuda()
    centres = colours[torch.randperm(len(colours))[:256]]

    def step() -> None:
        nearest = (colours[:, None] - centres).square().sum(-1).argmin(1)
        sums = torch.zeros_like(centres).index_add(0, nearest, colours)
        counts = torch.zeros_like(centres[:, :1]).index_add(0, nearest, torch.ones_like(colours[:, :1]))
        centres.copy_(torch.where(counts > 0, sums / counts, centres))

    report("kmeans", 20, step)


def turbulence() -> None:
    cells, time_step = 2048, 0.5 / 2048
    kx = torch.fft.rfftfreq(cells, 1 / cells, device="cuda")
    ky = torch.fft.fftfreq(cells, 1 / cells, device="cuda")[:, None]
    squared = kx.square() + ky.square()
    stream = 1 / squared.clamp(min=1)
    derivatives = torch.stack(torch.broadcast_tensors(ky * stream, -kx * stream, kx, ky))
    kept = (torch.maximum(kx, ky.abs()) < cells / 3) * time_step
    fading = (-0.2 / cells * time_step * squared).exp()
    spectrum = torch.fft.rfft2(torch.randn(cells, cells, device="cuda")) * (squared < 200)

    def advection(spectrum: torch.Tensor) -> torch.Tensor:
        u, v, slope_x, slope_y = torch.fft.irfft2(spectrum * 1j * derivatives)
        carried: torch.Tensor = torch.fft.rfft2(u * slope_x + v * slope_y)
        return carried * kept

    def step() -> None:
        nonlocal spectrum
        guess = (spectrum - advection(spectrum)) * fading
        spectrum = 0.5 * (spectrum * fading + guess - advection(guess))

    report("turbulence", 1000, step)


def resnet(weights: str, logits: str | None) -> None:
    network = torchvision.models.resnet18().eval()
    network.load_state_dict(load_file(weights))
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    image = ((photo(235, 353)[6:230, 64:288] / 255 - mean) / deviation).permute(2, 0, 1)[None]
    if logits:
        np.save(logits, network.double()(image.double())[0].float().numpy())
    network, images = network.float().cuda(), image.expand(32, -1, -1, -1).contiguous().cuda()
    report("resnet", 50, lambda: network(images))


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    with torch.no_grad():
        resnet(sys.argv[1], sys.argv[2] if len(sys.argv) == 3 else None)
        heat()
        nbody()
        kmeans()
        turbulence()


if __name__ == "__main__":
    main()
