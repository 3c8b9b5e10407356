"""Reads a table of ops, and expands each sample into its calls. tests/README.md has the notation."""

import itertools
import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

FLOATS = ["f64", "f32", "f16", "bf16"]
INTEGERS = ["i64", "i32", "i16", "i8", "u8"]
DTYPES = [*FLOATS, *INTEGERS, "bool"]
DTYPE_SETS = {"all": DTYPES, "all2": DTYPES, "float": FLOATS, "int": INTEGERS}
SPECIAL_VALUES = "nan, inf, -inf, 0, -0.0, 1, -1, 0.5, -2.5, 1e-20, 100, -100"

INPUT = re.compile(rf"(const )?\b({'|'.join(DTYPES)})(?=[\[{{])(?:\[([\d, ]*)\])?(?:\{{([^}}]*)\}})?")
DTYPE_SET = re.compile(rf"\b({'|'.join(DTYPE_SETS)})(?=[\[{{])")
CHOICE = re.compile(r"`([^`]*)`")
SAMPLE = re.compile(r"(.*?)(?:  => (.*?))?(?:  !(\w+))?")


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: list[int]
    values: list[float]
    constant: bool


@dataclass(frozen=True)
class Call:
    op: str
    aner: str
    pytorch: str | None
    inputs: list[Input]
    error: str | None
    twice: bool
    sweeps_dtypes: bool


def read(text: str) -> Iterator[tuple[str, list[Call]]]:
    """Each line that is not blank or a comment, with its calls."""
    ops: list[str] = []
    twice = False
    for line in text.splitlines():
        if not line.strip() or line.strip().startswith("#"):
            continue
        if line.startswith(" "):
            yield line, [call for op in ops for call in expand(op, line.strip().replace("$", op), twice)]
        else:
            names, _, mark = line.partition(":")
            ops, twice = names.split(), mark.strip() == "twice"
            yield line, []


def expand(op: str, sample: str, twice: bool) -> Iterator[Call]:
    for chosen in with_each_choice(sample):
        for text in with_each_dtype(chosen):
            parts = SAMPLE.fullmatch(text)
            assert parts
            aner, inputs = extract_inputs(parts[1])
            yield Call(op, aner, parts[2], inputs, parts[3], twice, sweeps_dtypes=text != chosen)


def with_each_choice(sample: str) -> Iterator[str]:
    pieces = [piece.split(" | ") if index % 2 else [piece] for index, piece in enumerate(CHOICE.split(sample))]
    return ("".join(chosen) for chosen in itertools.product(*pieces))


def with_each_dtype(sample: str) -> Iterator[str]:
    found = DTYPE_SET.search(sample)
    if not found:
        yield sample
        return
    for dtype in DTYPE_SETS[found[1]]:
        yield from with_each_dtype(re.sub(rf"\b{found[1]}(?=[\[{{])", dtype, sample))


def extract_inputs(expression: str) -> tuple[str, list[Input]]:
    """Replaces the inputs by the names x0, x1 and so on."""
    inputs: list[Input] = []

    def name(found: re.Match[str]) -> str:
        inputs.append(make_input(found, len(inputs)))
        return f"x{len(inputs) - 1}"

    return INPUT.sub(name, expression), inputs


def make_input(found: re.Match[str], position: int) -> Input:
    constant, dtype, sizes, content = found.groups()
    shape = [int(size) for size in re.findall(r"\d+", sizes or "")]
    if content is None or ".." in content:
        values = draw(dtype, math.prod(shape), content, random.Random(f"{position} {shape}"))
    else:
        items = content.replace("special", SPECIAL_VALUES).split(",")
        values = [float(item) if dtype in FLOATS else int(item) for item in items]
        shape = [len(values)] if sizes is None else shape
    return Input(f"x{position}={found[0].replace(' ', '').removeprefix('const')}", dtype, shape, values, bool(constant))


def draw(dtype: str, count: int, bounds: str | None, generator: random.Random) -> list[float]:
    """Floats are hundredths, and distinct while the range has enough of them, so that ties are never an accident."""
    default = "-2..2" if dtype in FLOATS else {"bool": "0..2", "u8": "0..10"}.get(dtype, "-5..6")
    low, high = map(float, (bounds or default).split(".."))
    if dtype not in FLOATS:
        return [generator.randrange(int(low), int(high)) for _ in range(count)]
    pool = [step / 100 for step in range(round(low * 100), round(high * 100))]
    return generator.sample(pool * (count // len(pool) + 1), count)
