"""The data and models of the tensor workloads, drawn in the order in which the Aner programs draw them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TINY_STEPS, TINY_RATE = 10_000, 1e-4
ELEMENTWISE_STEPS = 15
PRODUCTS = {"matmul32": 30, "matmul64": 15}
IN_FLOAT64 = ("tiny", "matmul64", "mlp64")


def reset(workload: str) -> None:
    torch.set_default_dtype(torch.float64 if workload in IN_FLOAT64 else torch.float32)
    torch.manual_seed(0)


def tiny() -> tuple[Tensor, Tensor, Tensor]:
    return torch.randn(3, 5), torch.randn(3, 2), torch.randn(5, 2)


def elementwise() -> tuple[Tensor, Tensor]:
    return torch.randn(2048, 2048), torch.randn(2048, 2048)


def matrices() -> tuple[Tensor, Tensor]:
    return torch.randn(1024, 1024) / 32, torch.randn(1024, 1024)


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.qkv, self.proj = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norm2, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(x, F.scaled_dot_product_attention(*self.project(x), is_causal=True))

    def decode(self, x: Tensor, cache: Tensor, position: int) -> Tensor:
        qkv = self.project(x)
        cache[:, :, :, position : position + 1] = qkv[1:]
        seen = cache[:, :, :, : position + 1]
        return self.mix(x, F.scaled_dot_product_attention(qkv[0], seen[0], seen[1]))

    def project(self, x: Tensor) -> Tensor:
        batch, length, _ = x.shape
        return self.qkv(self.norm1(x)).reshape(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)

    def mix(self, x: Tensor, attended: Tensor) -> Tensor:
        mixed = x + self.proj(attended.transpose(1, 2).flatten(2))
        return mixed + self.down(F.gelu(self.up(self.norm2(mixed))))


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(48, 128, num_layers=2, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


@dataclass
class Training:
    model: nn.Module
    optimizer: Any
    x: Tensor
    y: Tensor
    batch: int
    count: int


def adam(model: nn.Module, rate: float) -> Any:
    return torch.optim.Adam(model.parameters(), lr=rate, fused=True)


def momentum(model: nn.Module, rate: float) -> Any:
    return torch.optim.SGD(model.parameters(), lr=rate, momentum=0.9, fused=True)


def mlp() -> Training:
    x, y = torch.randn(2048, 784), torch.randint(0, 10, [2048])
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    return Training(model, adam(model, 1e-4), x, y, batch=64, count=300)


def mlp_odd() -> Training:
    x, y = torch.randn(37 * 32, 301), torch.randint(0, 13, [37 * 32])
    model = nn.Sequential(nn.Linear(301, 173), nn.GELU(), nn.Linear(173, 67), nn.SiLU(), nn.Linear(67, 13))
    return Training(model, momentum(model, 0.005), x, y, batch=37, count=600)


def mlp64() -> Training:
    x, y = torch.randn(2048, 100), torch.randint(0, 10, [2048])
    model = nn.Sequential(nn.Linear(100, 200), nn.Tanh(), nn.Linear(200, 200), nn.Tanh(), nn.Linear(200, 10))
    return Training(model, adam(model, 1e-3), x, y, batch=128, count=250)


def cnn() -> Training:
    x, y = torch.randn(512, 1, 28, 28), torch.randint(0, 10, [512])
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(64 * 7 * 7, 10),
    )  # fmt: skip
    return Training(model, adam(model, 1e-4), x, y, batch=64, count=16)


def separable(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, inputs, 3, stride=stride, padding=1, groups=inputs, bias=False),
        nn.BatchNorm2d(inputs), nn.ReLU(),
        nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(),
    )  # fmt: skip


def depthwise() -> Training:
    x, y = torch.randn(64, 3, 32, 32), torch.randint(0, 10, [64])
    model = nn.Sequential(
        nn.Conv2d(3, 24, 3, padding=1), separable(24, 48, 1), separable(48, 96, 2), separable(96, 96, 2),
        nn.AvgPool2d(8), nn.Flatten(), nn.Linear(96, 10),
    )  # fmt: skip
    return Training(model, momentum(model, 0.01), x, y, batch=16, count=12)


def language_model(words: int, width: int, heads: int, depth: int) -> nn.Module:
    embedding, blocks = nn.Embedding(words, width), [Block(width, heads) for _ in range(depth)]
    return nn.Sequential(embedding, *blocks, nn.LayerNorm(width), nn.Linear(width, words))


def transformer() -> Training:
    x, y = torch.randint(0, 256, [128, 64]), torch.randint(0, 256, [128, 64])
    model = language_model(words=256, width=128, heads=4, depth=2)
    return Training(model, adam(model, 1e-3), x, y, batch=16, count=12)


def transformer_long() -> Training:
    x, y = torch.randint(0, 1003, [12, 250]), torch.randint(0, 1003, [12, 250])
    model = language_model(words=1003, width=120, heads=5, depth=3)
    return Training(model, torch.optim.AdamW(model.parameters(), lr=1e-3, fused=True), x, y, batch=3, count=8)


def lstm() -> Training:
    x, y = torch.randint(0, 65, [128, 40]), torch.randint(0, 65, [128, 40])
    model = nn.Sequential(nn.Embedding(65, 48), Recurrent(), nn.Linear(128, 65))
    return Training(model, adam(model, 3e-3), x, y, batch=32, count=20)


TRAINING: dict[str, Callable[[], Training]] = {
    make.__name__: make for make in (mlp, mlp_odd, mlp64, cnn, depthwise, transformer, transformer_long, lstm)
}
