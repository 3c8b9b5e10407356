"""Random steps for random_chains.py, as Python source that is also Aner once its labels and constants are respelled."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

DTYPES = {
    "Float64": torch.float64,
    "Float32": torch.float32,
    "Float16": torch.float16,
    "BFloat16": torch.bfloat16,
    "Int64": torch.int64,
    "Int32": torch.int32,
    "Int16": torch.int16,
    "Int8": torch.int8,
    "UInt8": torch.uint8,
    "Bool": torch.bool,
}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
EXACT_UNARY = "neg abs sign square floor ceil round isnan isinf isfinite nan_to_num relu clone contiguous"
ROUNDED_UNARY = (
    "sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh erf "
    "sigmoid silu gelu elu leaky_relu softplus"
)


@dataclass
class Step:
    """An expression, or a statement that writes in place. A `rounded` result may differ in its last bits."""

    source: str
    rounded: bool = False
    writes: bool = False


class Steps:
    """Makes steps on the tensor named `x`. Most are valid, and some are mistakes."""

    def __init__(self, rng: random.Random, tensors: dict[str, torch.Tensor]) -> None:
        self.rng, self.tensors = rng, tensors
        self.x, self.shape, self.dtype = "", list[int](), "Float32"

    def next(self) -> Step:
        self.x = self.rng.choice([*self.tensors, *list(self.tensors)[-2:] * 2])
        self.shape, self.dtype = list(self.tensors[self.x].shape), DTYPE_NAMES[self.tensors[self.x].dtype]
        families: list[Callable[[], Step]] = [
            *[self.view, self.copy, self.unary, self.binary, self.reduction, self.write] * 2,
            *[self.indexing, self.selection, self.product, self.creation, self.draw],
        ]
        return self.rng.choice(families)()

    def pick(self, *choices: object) -> str:
        return str(self.rng.choice(choices))

    def rarely(self) -> bool:
        return self.rng.random() < 0.04

    def flag(self) -> bool:
        return self.rng.random() < 0.5

    def small(self, low: int = -2, high: int = 3) -> int:
        return self.rng.randint(low, high)

    def number(self) -> str:
        return self.pick(0, 1, 2, 3, "(-1)", "(-2)", 0.5, 2.0, "(-1.5)", 0.0)

    def any_dtype(self) -> str:
        return self.rng.choice([*DTYPES, *["Float32", "Float64"] * 5, "Int64"])

    def any_shape(self) -> list[int]:
        return [
            self.rng.choice([0, *[1, 2, 2, 3, 3, 4] * 3, 5, 19])
            for _ in range(self.rng.choice([0, 1, 1, 2, 2, 2, 3, 3]))
        ]

    def dim(self) -> int:
        rank = max(len(self.shape), 1)
        return rank if self.rarely() else self.rng.randrange(-rank, rank)

    def dims(self) -> list[int]:
        rank = max(len(self.shape), 1)
        return [dim - rank * self.flag() for dim in self.rng.sample(range(rank), self.small(1, rank))]

    def size(self, dim: int) -> int:
        return self.shape[dim] if -len(self.shape) <= dim < len(self.shape) else 1

    def resized(self, dim: int, size: int) -> list[int]:
        return [size if dim in (at, at - len(self.shape)) else own for at, own in enumerate(self.shape)]

    def literal(self, shape: Sequence[int], dtype: str, value: Callable[[], object]) -> str:
        values = ", ".join(str(value()) for _ in range(torch.Size(shape).numel()))
        return f'make([{values}], {list(shape)}, "{dtype}")'

    def data(self, shape: Sequence[int], dtype: str) -> str:
        if "Float" not in dtype:
            return self.literal(
                shape, dtype, lambda: self.small(0 if dtype in ("UInt8", "Bool") else -3, 1 if dtype == "Bool" else 5)
            )
        is_wild = self.rng.random() < 0.15

        def value() -> object:
            return (
                self.pick("math.nan", "math.inf", "-math.inf", 0)
                if is_wild and self.rng.random() < 0.3
                else self.small(-24, 24) / 8
            )

        return self.literal(shape, dtype, value)

    def positions(self, shape: Sequence[int], size: int, low: int = 0) -> str:
        high = size if self.rarely() else size - 1
        return self.literal(shape, "Int64", lambda: self.small(low, max(high, low)))

    def tensor(self, shape: Sequence[int], dtype: str | None = None) -> str:
        """A tensor of the chain with this shape if there is one, or a new one."""
        known = [
            name for name, t in self.tensors.items() if list(t.shape) == shape and dtype in (None, DTYPE_NAMES[t.dtype])
        ]
        if self.rarely():
            return self.rng.choice(list(self.tensors))
        return (
            self.rng.choice(known) if known and self.rng.random() < 0.7 else self.data(shape, dtype or self.any_dtype())
        )

    def partner(self, dtype: str | None = None) -> str:
        """A tensor that broadcasts with `x`."""
        shape = [self.rng.choice([size, size, 1]) for size in self.shape[self.small(0, len(self.shape)) :]]
        return self.tensor(self.shape if self.flag() else shape, dtype)

    def operand(self) -> str:
        return self.number() if self.rng.random() < 0.3 else self.partner()

    def subscripts(self) -> str:
        def one(size: int) -> str:
            bound = ["", "", self.small(-size - 1, size + 1)]
            return self.pick(
                *[self.small(-size, max(size - 1, 0)), f"{self.pick(*bound)}:{self.pick(*bound)}", ":", "::2"] * 2,
                *["None, :", self.positions([2], size, -size), self.data([size], "Bool"), [0, -1]],
            )

        if not self.shape or self.rng.random() < 0.15:
            return self.pick("...", "None", self.data(self.shape, "Bool"))
        count = self.small(1, len(self.shape))
        return ", ".join(map(one, self.shape[:count]) if self.flag() else ["...", *map(one, self.shape[-count:])])

    def indexing(self) -> Step:
        return Step(f"{self.x}[{self.subscripts()}]")

    def view(self) -> Step:
        x, dim, rank = self.x, self.dim(), len(self.shape)
        size, cut = self.size(dim), self.small(0, self.size(dim))
        shuffled = self.rng.sample(self.shape, rank)
        return Step(
            self.pick(
                f"nn.{self.pick('reshape', 'view')}({x}, {self.pick(shuffled, [-1], [*shuffled[1:], -1], [2, -1])})",
                f"nn.flatten({x}, {dim}, {self.pick(-1, self.dim())})",
                f"nn.squeeze({x}{self.pick('', f', {dim}', f', {self.dims()}')})",
                f"nn.unsqueeze({x}, {dim})",
                f"nn.transpose({x}, {dim}, {self.dim()})",
                f"nn.t({x})",
                f"nn.permute({x}, {self.rng.sample(range(rank), rank)})",
                f"nn.expand({x}, {[2] * self.flag() + [3 if own == 1 else -1 for own in self.shape]})",
                f"nn.narrow({x}, {dim}, {cut}, {self.small(0, size - cut + self.rarely())})",
                f"nn.split({x}, {self.pick(self.small(0), [cut, size - cut])}, {dim})[{self.pick(0, -1)}]",
                f"nn.chunk({x}, {self.small(0)}, {dim})[{self.pick(0, -1)}]",
                f"nn.unbind({x}, {dim})[{self.pick(0, -1)}]",
                f"nn.diagonal({x}, {self.small()}, {dim}, {self.dim()})",
            )
        )

    def copy(self) -> Step:
        x, dim, dims = self.x, self.dim(), self.dims()
        tiles = [self.rng.choice([0, 1, 1, 1, 2, 2]) for _ in range(len(self.shape) + self.flag())]
        repeats = self.pick(self.small(0, 2), self.positions([self.size(dim)], 3))
        amounts = [self.small(-1, 2) for _ in range(2 * self.small(1, max(len(self.shape) - 1, 1)))]
        return Step(
            self.pick(
                f"nn.cat([{x}, {self.tensor(self.resized(dim, self.small(0)))}, {x}], {dim})",
                f"nn.stack([{x}, {self.tensor(self.shape)}], {dim})",
                f"nn.repeat({x}, {tiles})",
                f"nn.repeat_interleave({x}, {repeats}, dim={dim})",
                f"nn.repeat_interleave({x}, 2)",
                f"nn.flip({x}, {dims})",
                f"nn.roll({x}, {self.pick(self.small(-9, 9), f'{[self.small(-5, 5) for _ in dims]}, {dims}')})",
                f"nn.pad({x}, {amounts}, value={self.pick(0, 2, 1.5)})",
                f'nn.pad({x}, {amounts}, mode="{self.pick("reflect", "replicate")}")',
                f'nn.pad({x}, {[abs(amount) for amount in amounts]}, mode="circular")',
                f"nn.{self.pick('tril', 'triu', 'diag')}({x}, {self.small()})",
                f"nn.one_hot({self.pick(x, self.positions([3], 4))}, {self.pick(-1, 4)})",
                f'nn.to({x}, "{self.any_dtype()}")',
                f"nn.detach({x})",
            )
        )

    def unary(self) -> Step:
        x = self.x
        if self.rng.random() < 0.4:
            bounds = self.pick(
                f"min={self.number()}", f"max={self.number()}", f"min={self.number()}, max={self.number()}"
            )
            others = [f"-{x}", f"~{x}", f"nn.clamp({x}, {bounds})", f"nn.nan_to_num({x}, 1.0, neginf=-2.0)"]
            return Step(self.pick(*[f"nn.{name}({x})" for name in EXACT_UNARY.split()], *others * 2))
        others = [
            f"nn.{self.pick('softmax', 'log_softmax')}({x}, {self.dim()})",
            f'nn.gelu({x}, approximate="tanh")',
            f"nn.softplus({x}, 2.0, 1.0)",
            f"nn.round({x}, decimals={self.small(-1, 2)})",
        ]
        return Step(self.pick(*[f"nn.{name}({x})" for name in ROUNDED_UNARY.split()], *others * 2), rounded=True)

    def binary(self) -> Step:
        x, other = self.x, self.operand()
        operator = self.pick(*"+ - * / // % ** + - * / == != < <= > >= & | ^".split())
        source = self.pick(
            *[f"{x} {operator} {other}", f"{other} {operator} {x}"] * 4,
            f"nn.{self.pick('add', 'sub')}({x}, {other}, alpha={self.number()})",
            f'nn.div({x}, {other}, rounding_mode="{self.pick("floor", "trunc")}")',
            f"nn.{self.pick('maximum', 'minimum', 'atan2')}({x}, {self.partner()})",
            f"nn.clamp({x}, min={self.partner()}, max={self.partner()})",
            f"nn.lerp({x}, {self.partner(self.dtype)}, {self.pick(0.25, self.partner(self.dtype))})",
            f"nn.where({self.partner('Bool')}, {x}, {other})",
            f"nn.masked_fill({x}, {self.partner('Bool')}, {self.number()})",
        )
        return Step(source, rounded=True)

    def reduction(self) -> Step:
        x, keep = self.x, f"keepdim={self.flag()}"
        dim, dims = f"dim={self.dim()}, {keep}", f"dim={self.pick(self.dim(), self.dims())}, {keep}"
        source = self.pick(
            f"nn.{self.pick(*'sum mean prod std variance max min argmax argmin any all norm'.split())}({x})",
            *[f"nn.{self.pick(*'sum mean amax amin any all logsumexp std variance'.split())}({x}, {dims})"] * 3,
            f"nn.{self.pick('prod', 'argmax', 'argmin')}({x}, {dim})",
            f"nn.{self.pick('max', 'min')}({x}, {dim})[{self.pick(0, 0, 1)}]",
            f"nn.{self.pick('std', 'variance')}({x}, {dims}, correction={self.pick(0, 0.5, 1)})",
            f"nn.norm({x}, p={self.pick(1, 2, 3, 0.5, -1, 'math.inf', '-math.inf')}, {dims})",
            f"nn.{self.pick('cumsum', 'cumprod')}({x}, {self.dim()})",
        )
        return Step(source, rounded=True)

    def selection(self) -> Step:
        x, dim, count = self.x, self.dim(), self.small(0)
        size, slices = self.size(dim), self.resized(dim, count)
        index, source = self.positions(slices, size), self.tensor(slices, self.dtype)
        weights = self.pick("None", self.data([size], self.any_dtype()))
        choice = self.pick(
            f"nn.gather({x}, {dim}, {index})",
            f"nn.scatter({x}, {dim}, {index}, {self.pick(source, source, self.number())})",
            f"nn.scatter_add({x}, {dim}, {index}, {source})",
            f"nn.index_select({x}, {dim}, {self.positions([count], size)})",
            f"nn.index_add({x}, {dim}, {self.positions([count], size)}, {source}, alpha={self.pick(1, 2)})",
            f"nn.{self.pick('nonzero', 'unique', 'bincount')}(nn.detach({x}))",
            f"nn.bincount({self.positions([size], 4)}, {weights}, {count})",
            f"nn.sort({x}, dim={dim}, descending={self.flag()}, stable=True)[{self.pick(0, 0, 1)}]",
            f"nn.argsort({x}, dim={dim}, descending={self.flag()}, stable=True)",
            f"nn.topk({x}, {count}, {dim}, {self.flag()})[{self.pick(0, 0, 1)}]",
        )
        return Step(choice, rounded=True)

    def product(self) -> Step:
        x, inner = self.x, self.size(-1)
        right = self.rng.choice([[inner], [inner, self.small(0)], [self.rng.choice([1, self.size(-3)]), inner, 2]])
        source = self.pick(
            *[f"{x} @ {self.tensor(right, self.dtype)}", self.einsum()] * 2,
            f"nn.{self.pick('dot', 'outer')}({x}, {self.tensor([inner], self.dtype)})",
        )
        return Step(source, rounded=True)

    def einsum(self) -> str:
        sizes, own = {"p": 2, "Q": 3}, ""
        hidden = self.small(0, len(self.shape)) * self.flag()
        for letter, size in zip("abcdefghijklmn", self.shape[hidden:], strict=False):
            twins = [other for other in own if sizes[other] == size]
            own += self.rng.choice(twins) if twins and self.flag() else letter
            sizes[own[-1]] = size
        others = ["".join(self.rng.choices(list(sizes), k=self.small(0))) for _ in range(self.small(0, 2))]
        operands = [self.x, *(self.tensor([sizes[letter] for letter in term], self.dtype) for term in others)]
        used, dots = sorted(set(own).union(*others)), "..." * (hidden > 0)
        output = self.pick(
            "", f"->{self.pick('', dots, dots)}{''.join(self.rng.sample(used, self.small(0, len(used))))}"
        )
        return f'nn.einsum("{",".join([dots + own, *others])}{output}", [{", ".join(operands)}])'

    def creation(self) -> Step:
        x, dtype, indexing = self.x, f'dtype="{self.any_dtype()}"', self.pick("ij", "xy")
        source = self.pick(
            f"nn.linspace({self.number()}, {self.number()}, {self.small(0, 12)}, {dtype})",
            f"nn.arange({self.small()}, {self.small(2, 9)}, {self.pick(1, 2, 0.5, -1)})",
            f"nn.eye({self.small(0)}, {self.small(0)}, {dtype})",
            f"nn.full({self.any_shape()}, {self.number()}, {dtype})",
            f"nn.{self.pick('zeros_like', 'ones_like')}({x})",
            f"nn.full_like({x}, {self.number()})",
            f'nn.meshgrid([{x}, {self.tensor([3], self.dtype)}], indexing="{indexing}")[{self.pick(0, 1)}]',
        )
        return Step(source, rounded=True)

    def draw(self) -> Step:
        x, dtype = self.x, self.pick("Float32", "Float64", "Float16", "BFloat16")
        chances = self.literal(self.shape, dtype, lambda: self.small(0, 8) / 8)
        weights = self.literal([*self.shape[:1], 4], self.pick("Float32", "Float64"), lambda: self.small(1, 30) / 8)
        source = self.pick(
            f'nn.{self.pick("rand", "randn")}({self.any_shape()}, dtype="{dtype}")',
            f"nn.{self.pick('rand_like', 'randn_like')}({x})",
            f"nn.randint({self.small()}, {self.pick(3, 100, 2**40)}, {self.any_shape()})",
            f"nn.randperm({self.small(0, 9)})",
            f"nn.normal({self.pick(1.0, self.data(self.shape, dtype))}, {chances})",
            f"nn.bernoulli({chances})",
            f"nn.multinomial({weights}, {self.small(1, 5)}, {self.flag()})",
        )
        return Step(source, rounded=True)

    def write(self) -> Step:
        # PyTorch leaves a write undefined if its source overlaps its target, so the source is a copy.
        x, source = self.x, f"nn.clone({self.partner(self.rng.choice([self.dtype, self.dtype, None]))})"
        value, operator = self.pick(source, source, self.number()), self.pick("+=", "-=", "*=", "/=")
        single = self.pick(self.number(), f"nn.clone({self.tensor([], self.dtype)})")
        statement = self.pick(
            *[f"{x} {operator} {value}", f"{x}[{self.subscripts()}] = {self.pick(value, single, single)}"] * 3,
            f"{x}[{self.subscripts()}] {operator} {single}",
            f"{x}.copy_({source})",
            f"{x}.{self.pick('zero_()', f'fill_({single})', 'uniform_(-1.0, 3.0)')}",
        )
        return Step(statement, writes=True)
