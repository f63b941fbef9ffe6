"""Trains one of the default detector's two networks, on generated pictures alone. Needs the `bench` extra."""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from pi_app.records import READINGS
from pi_app.vision.network import NETWORK_FORMAT, NETWORKS
from pi_app.vision.texture import COLUMNS, ROWS, Footrests, contrasts, patches
from pi_app.vision.thesis import free_space
from trainer_host.floors.examples import Example, examples, tight_spots

BATCH = 64
SHARD = 10_000
BUDGETS = {"floor": (130_000, 20_000), "edges": (200_000, 32_000)}  # pictures, of 22 kB each, and steps
TIGHT_SPOTS, HARDEST, REFINING_STEPS = 80_000, 10_000, 3500

Source = Callable[[int], Iterator[Example]]


def layer(inputs: int, outputs: int, kernel: int | tuple[int, int] = 3, stride: int = 1) -> nn.Module:
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = ((rows - 1) // 2, (columns - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FaintEdges(nn.Conv2d):
    """Filters that ignore flat colour and soon saturate, so that a faint edge counts almost as much as a bold one."""

    def __init__(self) -> None:
        super().__init__(4, 16, 4, 2, 1, bias=False)
        self.gains = nn.Parameter(torch.tensor([6.0, 6.0, 4.0, 0.5])[:, None, None])  # lightness, hues and roughness

    def forward(self, picture: Tensor) -> Tensor:
        kernel = (self.weight - self.weight.mean((2, 3), keepdim=True)) * self.gains
        return functional.hardtanh(functional.conv2d(picture, kernel, None, 2, 1))


class FloorNetwork(nn.Module):
    """A small U-Net. For each bin and row it scores "the floor ends here" and "this is not floor"."""

    def __init__(self, for_edges: bool) -> None:
        super().__init__()
        self.for_edges = for_edges
        self.down1 = nn.ModuleList([layer(4, 16, 4, 2), *[FaintEdges()] * for_edges])
        self.fine = layer(32, 16, 1) if for_edges else nn.Identity()
        self.down2 = nn.Sequential(layer(16 * len(self.down1), 32, 3, 2), layer(32, 32))
        self.down3 = nn.Sequential(layer(32, 48, 3, 2), layer(48, 48))
        self.down4 = nn.Sequential(layer(48, 64, 3, 2), layer(64, 64))
        self.whole = nn.Conv2d(64, 64, 1)
        self.up4 = layer(64, 48)
        self.up3 = layer(48, 32)
        self.up2 = layer(32, 16)
        self.up1 = layer(16, 16, 3 if for_edges else (3, 1))
        self.head = nn.Conv2d(16, 4, (3, 1), padding=(1, 0))
        self.blind = nn.Conv2d(64, 1, 1)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cpu", enabled=self.training):
            x1 = torch.cat([first(picture) for first in self.down1], 1)
            x2 = self.down2(x1)
            x3 = self.down3(x2)
            x4 = self.down4(x3)
            summary = x4.mean((2, 3), keepdim=True)
            x = self.up3(x3 + double(self.up4(x4 + self.whole(summary))))
            x = self.up2(x2 + double(x)[:, :, :15])
            x = self.head(self.up1(self.fine(x1) + double(x)))
        x = x.float().reshape(-1, 2, 2, ROWS // 2, READINGS).transpose(2, 3).reshape(-1, 2, ROWS, READINGS)
        return x[:, 0], x[:, 1], self.blind(summary.float()).flatten()


def double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)


def generate(source: Source, count: int, seed: int) -> dict[str, np.ndarray]:
    with ProcessPoolExecutor() as pool:
        return joined(list(pool.map(partial(generate_shard, source), range(1000 * seed, 1000 * seed + count // SHARD))))


def joined(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {key: np.concatenate([part.pop(key) for part in parts]) for key in list(parts[0])}


def generate_shard(source: Source, seed: int, count: int = SHARD) -> dict[str, np.ndarray]:
    cv2.setNumThreads(1)
    data = {
        "patches": np.empty((count, ROWS, COLUMNS, 4), np.uint8),
        "blocked": np.empty((count, ROWS, READINGS), np.uint8),
        "readings": np.empty((count, READINGS), np.float32),
        "blind": np.empty(count, np.float32),
    }
    for index, example in enumerate(itertools.islice(source(seed), count)):
        data["patches"][index] = patches(example.picture)
        mask = example.blocked * np.uint8(255)
        data["blocked"][index] = cv2.resize(mask, (READINGS, ROWS), interpolation=cv2.INTER_AREA)
        data["readings"][index] = free_space(example.blocked)
        data["blind"][index] = example.blind
    return data


def draw_batch(data: dict[str, np.ndarray], rng: np.random.Generator) -> list[Tensor]:
    """Half mirrored, some recoloured, and some with the foot of the picture hidden, as by footrests."""
    chosen = rng.integers(len(data["blind"]), size=BATCH)
    pictures, blocked, readings, blind = (data[key][chosen] for key in ("patches", "blocked", "readings", "blind"))
    half = BATCH // 2
    pictures[:half] = pictures.view(np.uint32)[:half, :, ::-1].copy().view(np.uint8)
    blocked[:half], readings[:half] = blocked[:half, :, ::-1], readings[:half, ::-1]
    for index in rng.integers(BATCH, size=BATCH // 3):
        mix = np.eye(4)
        mix[:3, :3] += rng.normal(0, 0.25) * (np.eye(3) - 1 / 3) + (np.eye(3) - 1 / 3) @ rng.normal(0, 0.2, (3, 3)) @ (
            np.eye(3) - 1 / 3
        )
        mix[3, 3] = rng.uniform(0.7, 1.5)
        pictures[index] = cv2.transform(pictures[index], mix)
    for index in rng.integers(BATCH, size=BATCH // 16):
        left, right = np.sort(rng.integers(-10, READINGS + 10, size=2)).clip(0, READINGS)
        hidden = np.zeros(READINGS)
        hidden[left:right] = rng.uniform(0.03, 0.3)
        pictures[index] = Footrests(hidden).paint_out(pictures[index])
    pictures = np.stack([contrasts(picture) for picture in pictures])
    tensors = [torch.from_numpy(array) for array in (pictures, blocked, readings, blind)]
    return [tensors[0].permute(0, 3, 1, 2), tensors[1] / 255, *tensors[2:]]


def loss_of(network: FloorNetwork, pictures: Tensor, blocked: Tensor, readings: Tensor, blind: Tensor) -> Tensor:
    ends, not_floor, blind_score = network(pictures)
    heights = torch.arange(ROWS - 0.5, 0, -1)[:, None]
    target = (1 - (heights - (readings[:, None] * ROWS).clamp(0.5, ROWS - 0.5)).abs()).clamp(min=0)
    log_chances = ends.log_softmax(1)
    # Cross-entropy finds the row; the distance between the cumulative curves makes far misses cost more than near ones.
    distance = (log_chances.exp() - target).cumsum(1).square().sum(1)
    # A leg fills one or two bins of the forty, and would count for too little.
    sides = -functional.max_pool1d(-functional.max_pool1d(readings, 5, 1, 2), 5, 1, 2)
    nearness = torch.where(readings < 0.55, torch.where((sides - readings > 0.06) & network.for_edges, 3.0, 1.25), 0.7)
    return (
        (nearness * (0.3 * distance - (target * log_chances).sum(1))).mean()
        + 2 * functional.binary_cross_entropy_with_logits(not_floor, blocked)
        + functional.binary_cross_entropy_with_logits(blind_score, blind)
    )


def orthogonalised(gradient: Tensor) -> Tensor:
    """Muon's step: Newton-Schulz iterations bring every singular value close to 1."""
    x = gradient.flatten(1).bfloat16()
    x = x / (x.norm() + 1e-7)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.reshape(gradient.shape)


def train(network: FloorNetwork, data: dict[str, np.ndarray], steps: int, seed: int, top_rate: float = 1) -> None:
    rng = np.random.default_rng(seed)
    network.to(memory_format=torch.channels_last).train()
    kernels = {p: torch.zeros_like(p) for p in network.parameters() if p.ndim == 4 and len(p) >= 16}
    adam = torch.optim.Adam([p for p in network.parameters() if p not in kernels], betas=(0.9, 0.99), fused=True)
    total = 0.0
    for step in range(1, steps + 1):
        rate = top_rate * min(step / 50, 1, 1.4 * (1 - step / steps) + 0.01)
        loss = loss_of(network, *draw_batch(data, rng))
        network.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = 4e-3 * rate
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels.items():
                momentum.lerp_(kernel.grad, 0.08)
                kernel.mul_(1 - 4e-4 * rate).sub_(orthogonalised(kernel.grad.lerp(momentum, 0.92)), alpha=0.02 * rate)
        total += loss.item()
        if step % 500 == 0:
            print(f"step {step}  loss {total / 500:.3f}  {time.process_time():.0f} s", flush=True)
            total = 0.0


def refine(
    network: FloorNetwork, data: dict[str, np.ndarray], tight: dict[str, np.ndarray], steps: int, seed: int
) -> None:
    """Train on, gently, with the tight spots that it gets most wrong repeated among the rest."""
    heights, errors = torch.arange(ROWS - 0.5, 0, -1)[:, None] / ROWS, []
    network.eval()
    for first in range(0, len(tight["blind"]), BATCH):
        pictures = torch.from_numpy(np.stack([contrasts(p) for p in tight["patches"][first : first + BATCH]]))
        truth = torch.from_numpy(tight["readings"][first : first + BATCH])[:, None]
        with torch.no_grad():
            chances = network(pictures.permute(0, 3, 1, 2))[0].softmax(1)
        errors.append((chances * (heights.clamp(max=0.6) - truth.clamp(max=0.6)).abs()).sum(1).square().sum(1))
    hardest = torch.cat(errors).argsort(descending=True)[:HARDEST].numpy()
    repeated = {key: column[np.r_[: len(column) // 2, np.tile(hardest, 4)]] for key, column in tight.items()}
    train(
        network,
        joined([{key: column[: 3 * len(column) // 5] for key, column in data.items()}, repeated]),
        steps,
        seed,
        0.25,
    )


class Deployed(nn.Module):
    def __init__(self, network: FloorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        ends, _, blind = self.network(picture.permute(2, 0, 1)[None])
        return ends[0].flip(0).T.softmax(1), blind.sigmoid()


def export(network: FloorNetwork, path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Deployed(network).eval(),
            (torch.zeros(ROWS, COLUMNS, 4),),
            path,
            input_names=["contrasts"],
            output_names=["floor_ends", "blind"],
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path)
    model.model_version = NETWORK_FORMAT
    onnx.save(model, path)


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(NETWORKS)))
@click.option("--share", default=1.0, show_default=True, help="Of the usual pictures and steps.")
@click.option("--seed", default=0, show_default=True)
@click.option("--out", type=click.Path(path_type=Path), help="Default: the network that ships.")
def main(name: str, share: float, seed: int, out: Path | None) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    pictures, steps = (round(share * count) for count in BUDGETS[name])
    network = FloorNetwork(for_edges=name == "edges")
    data = generate(partial(examples, close_up=network.for_edges), max(pictures, SHARD), seed)
    train(network, data, steps, seed)
    if network.for_edges:
        tight = generate(tight_spots, max(round(share * TIGHT_SPOTS), SHARD), seed + 1)
        refine(network, data, tight, round(share * REFINING_STEPS), seed)
    export(network, out or NETWORKS[name])


if __name__ == "__main__":
    main()
