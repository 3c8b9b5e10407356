"""Runs random chains of tensor ops in Aner and in PyTorch, and reports where they disagree.

    python tests/pytorch/random_chains.py target/release/aner 3000 1

A chain is compared in each step's result (or in that it is an error), in every tensor at the end, in how those print,
and in its gradients. A result that may differ by rounding is checked and then replaced by PyTorch's, so that the
difference cannot grow in later steps.
"""

import argparse
import json
import math
import random
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from chain_steps import DTYPE_NAMES, DTYPES, Step, Steps

CHAINS_PER_PROGRAM = 100
LARGEST_TENSOR = 600
TOLERANCES = {"Float64": 1e-9, "Float32": 1e-4, "Float16": 1e-2, "BFloat16": 6e-2}
FAILURES = (RuntimeError, IndexError, ValueError, TypeError, ZeroDivisionError)
# Errors that are gaps in PyTorch's kernels or in its tracking of views. Aner computes the result.
PYTORCH_GAPS = re.compile("not implemented for|returns multiple views|only supports? floating|Index put requires")
# PyTorch's einsum widens an integer operand as it sums it alone, and then cannot multiply it by the other.
EINSUM_GAP = re.compile("expected scalar type (Byte|Char|Short|Int|Long) but found (Byte|Char|Short|Int|Long)")
# Ops whose checks PyTorch skips when there is nothing to compute. Aner always checks.
CHECKED_LATE = re.compile("softmax|randn?_like| @ |einsum|index_add|scatter")
PRELUDE = r"""
import aner.math
import aner.nn

fn make(values: List[Float], shape: List[Int], dtype: String) -> Tensor {
    return nn.tensor(values, dtype: "Float64").to(dtype).reshape(shape).clone()
}
fn snap(t: Tensor, values: Tensor) -> Tensor {
    let copy = t.clone()
    no_grad { copy.copy_(values) }
    return copy
}
fn show(t: Tensor) { print(t.dtype(), t.shape(), t.floats(), t.requires_grad()) }
fn show_text(t: Tensor) { print(String(t.detach()).replace("\n", "/")) }
"""


def make(values: list[float], shape: list[int], dtype: str) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float64).to(DTYPES[dtype]).reshape(shape).clone()


def snap(t: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    copy = t.clone(memory_format=torch.contiguous_format)
    with torch.no_grad():
        copy.copy_(values)
    return copy


class Library:
    """`aner.nn`, made of PyTorch."""

    variance = staticmethod(torch.var)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = next(
            getattr(home, name) for home in (torch.nn.functional, torch, torch.Tensor) if hasattr(home, name)
        )
        return lambda *values, **labelled: function(
            *values, **{label: DTYPES[value] if label == "dtype" else value for label, value in labelled.items()}
        )

    def to(self, t: torch.Tensor, dtype: str) -> torch.Tensor:
        return t.to(DTYPES[dtype])

    def clone(self, t: torch.Tensor) -> torch.Tensor:
        return t.clone(memory_format=torch.contiguous_format)

    def parameter(self, t: torch.Tensor) -> torch.Tensor:
        return t.detach().requires_grad_()

    def topk(self, t: torch.Tensor, k: int, dim: int, largest: bool) -> tuple[torch.Tensor, torch.Tensor]:
        """PyTorch leaves the order of ties open, and Aner's is stable."""
        count = t.topk(k, dim, largest).indices.shape
        order = t.argsort(dim=dim, descending=largest, stable=True)[tuple(slice(size) for size in count)]
        return t.gather(dim, order), order


def to_aner(source: str) -> str:
    labelled = re.sub(r"(?<=[a-z])=(?!=)", ": ", source)
    return re.sub(r"\b(True|False|None)\b", lambda constant: constant[0].lower(), labelled)


def literal(t: torch.Tensor) -> str:
    values = re.sub("nan|inf", r"math.\g<0>", str(t.flatten().tolist()))
    return f'make({values}, {list(t.shape)}, "{DTYPE_NAMES[t.dtype]}")'


def is_view(step: Step, result: torch.Tensor, known: Iterable[torch.Tensor]) -> bool:
    return "meshgrid" in step.source or any(t.untyped_storage() is result.untyped_storage() for t in known)


def without_suffixes(text: str) -> str:
    return re.sub(r",[/ ]+(size|dtype)=.*", ")", text).lower()


@dataclass
class Check:
    """One line that the Aner program must print: some text, or a tensor."""

    source: str
    expected: str | torch.Tensor
    tolerance: float = 0.0
    requires_grad: bool = False

    def accepts(self, line: str) -> bool:
        if isinstance(self.expected, str):
            return without_suffixes(line) == without_suffixes(self.expected)
        parts = re.fullmatch(r"(\w+) (\[.*?\]) \[(.*)\] (\w+)", line)
        form = (DTYPE_NAMES[self.expected.dtype], list(self.expected.shape), self.requires_grad)
        if not parts or (parts[1], json.loads(parts[2]), parts[4] == "true") != form:
            return False
        actual = torch.tensor([float(value) for value in parts[3].split(",") if value], dtype=torch.float64)
        expected = self.expected.flatten().double()
        scale = max([1.0, *expected[expected.isfinite()].abs().tolist()])
        return torch.allclose(actual, expected, rtol=0, atol=self.tolerance * scale, equal_nan=True)


class Chain:
    """Runs random steps in PyTorch, and writes the Aner statements that must do the same."""

    def __init__(self, seed: int) -> None:
        self.seed, self.rng = seed, random.Random(seed)
        self.tensors: dict[str, torch.Tensor] = {}
        self.steps = Steps(self.rng, self.tensors)
        self.lines, self.checks = [f"nn.manual_seed({seed})"], list[Check]()
        self.tolerance = TOLERANCES["Float64"]
        torch.manual_seed(seed)
        shape = self.steps.any_shape()
        while len(self.tensors) < 2:
            dtype = self.steps.any_dtype()
            data = self.steps.data(self.rng.choice([shape, self.steps.any_shape()]), dtype)
            self.add(Step(f"nn.parameter({data})" if "Float" in dtype and self.rng.random() < 0.7 else data))
        leaves = [name for name, t in self.tensors.items() if t.requires_grad]
        for _ in range(self.rng.randint(4, 10)):
            self.add(self.steps.next())
        for name, t in self.tensors.items():
            self.show(name, t, 0.0, f"{name} at the end")
            self.lines.append(f"show_text({name})")
            self.checks.append(Check(f"print({name})", str(t.detach()).replace("\n", "/")))
        self.differentiate(leaves)

    def scope(self) -> dict[str, Any]:
        return {"nn": Library(), "math": math, "make": make, "snap": snap, **self.tensors}

    def show(self, source: str, t: torch.Tensor, tolerance: float, origin: str) -> None:
        self.lines.append(f"show({source})")
        self.checks.append(Check(origin, t.detach().clone(), tolerance, t.requires_grad))

    def expect_failure(self, statement: str, error: Exception) -> None:
        self.lines.append(f'try {{ {statement}; print("no error") }} catch error {{ print("error") }}')
        self.checks.append(Check(f"{statement}  # {str(error).splitlines()[0]}", "error"))

    def add(self, step: Step) -> None:
        name, scope, stream = f"t{len(self.tensors)}", self.scope(), torch.get_rng_state()
        if step.writes and not self.can_write(step):
            return
        statement = step.source if step.writes else f"{name} = {step.source}"
        aner = to_aner(statement if step.writes else f"let {statement}")
        try:
            exec(statement, scope)
        except FAILURES as error:
            torch.set_rng_state(stream)
            is_einsum_gap = "einsum" in statement and EINSUM_GAP.search(str(error))
            if not (PYTORCH_GAPS.search(str(error)) or is_einsum_gap):
                self.expect_failure(aner, error)
            return
        if step.writes:
            self.lines.append(aner)
        elif scope[name].numel() > LARGEST_TENSOR or self.is_accident(step, scope[name]):
            torch.set_rng_state(stream)
        else:
            self.keep(name, scope[name], step)

    def is_accident(self, step: Step, result: torch.Tensor) -> bool:
        """Whether the step has its result only by an accident of PyTorch's kernels."""
        if re.search(r"gelu|einsum|clamp.*min=(t|make)", step.source):
            # With NaN or infinity, these depend on the kernel and the order of work that PyTorch picks.
            named = [self.tensors[name] for name in re.findall(r"\bt\d+\b", step.source)]
            if "math." in step.source or not all(t.isfinite().all() for t in named):
                return True
        is_empty = result.numel() == 0 or self.tensors.get(self.steps.x, result).numel() == 0 or "([]" in step.source
        if is_empty and CHECKED_LATE.search(step.source):
            return not result.is_floating_point() or re.search("index_add|scatter", step.source) is not None
        return "linspace" in step.source and result.dtype == torch.bool

    def can_write(self, step: Step) -> bool:
        """Whether no element of the target is stored twice. PyTorch rejects only some of the writes to such."""
        target = self.tensors[self.steps.x]
        return all(stride > 0 or size == 1 for size, stride in zip(target.shape, target.stride(), strict=True)) or (
            step.source.startswith(f"{self.steps.x} ") and target.numel() > 0
        )

    def keep(self, name: str, result: torch.Tensor, step: Step) -> None:
        tolerance = TOLERANCES.get(DTYPE_NAMES[result.dtype], 0.0)
        self.tolerance = max(self.tolerance, tolerance)
        own = f"rough_{name}" if step.rounded and tolerance else name
        self.lines.append(to_aner(f"let {own} = {step.source}"))
        self.show(own, result, tolerance * step.rounded, self.lines[-1])
        if own != name:
            self.lines.append(f"let {name} = snap({own}, {literal(result)})")
            result = snap(result, result.detach())
        elif not is_view(step, result, self.tensors.values()):
            result = result.contiguous()
        self.tensors[name] = result

    def differentiate(self, leaves: list[str]) -> None:
        outputs = [name for name, t in self.tensors.items() if t.requires_grad and name not in leaves]
        # The second derivatives of `elu` and `softplus` jump, and Aner takes the other side at the jump itself.
        is_smooth = not re.search(r"prod|math\.(nan|inf)|\.elu|softplus", "".join(self.lines))
        twice = is_smooth and self.tolerance <= TOLERANCES["Float32"]
        for output in outputs:
            grads = self.gradients(output, self.tensors[output], leaves, f"{output}_grads", twice)
            if grads and grads[0].requires_grad:
                self.gradients(f"{output}_grads[0]", grads[0], leaves, f"{output}_second", False)

    def gradients(
        self, source: str, output: torch.Tensor, leaves: list[str], name: str, twice: bool
    ) -> list[torch.Tensor]:
        """Checks the gradients of a randomly weighted sum of `output`, if PyTorch has them, and gives them."""
        weights = self.steps.literal(output.shape, DTYPE_NAMES[output.dtype], lambda: self.rng.randint(1, 8) / 4)
        inputs = [self.tensors[leaf] for leaf in leaves]
        try:
            found = torch.autograd.grad(
                output, inputs, eval(weights, self.scope()), retain_graph=True, create_graph=twice, allow_unused=True
            )
        except FAILURES:
            # Some of Aner's rules need fewer saved values, so an overwrite that stops PyTorch need not stop them.
            return []
        grads = [torch.zeros_like(leaf) if grad is None else grad for leaf, grad in zip(inputs, found, strict=True)]
        if name.endswith("second") and not (grads[0].isfinite().all() and grads[0].any()):
            return []
        options = f"gradient: {weights}, retain_graph: true, create_graph: {str(twice).lower()}, allow_unused: true"
        self.lines.append(f"let {name} = nn.gradients({source}, [{', '.join(leaves)}], {options})")
        made = next(line for line in self.lines if re.match(f"let (rough_)?{name.split('_')[0]} ", line))
        for place, grad in enumerate(grads):
            self.show(f"{name}[{place}].detach()", grad.detach(), self.tolerance, f"{name}[{place}], after {made}")
        return grads

    def program(self) -> str:
        body = "\n        ".join(self.lines)
        failed = 'catch error { print("failed:", error.message) }'
        name, attempt = f"chain{self.seed}", f"try {{\n        {body}\n    }} {failed}"
        return f'fn {name}() {{\n    print("chain")\n    {attempt}\n}}\n{name}()\n'

    def disagreement(self, printed: list[str]) -> str | None:
        for check, line in zip(self.checks, [*printed, *["nothing"] * len(self.checks)], strict=False):
            if not check.accepts(line):
                t = check.expected
                expected = (
                    t
                    if isinstance(t, str)
                    else f"{t.dtype} {list(t.shape)} {t.flatten().tolist()} {check.requires_grad}"
                )
                return f"chain {self.seed}: {check.source}\n  PyTorch: {expected}\n  Aner:    {line}"
        return None


def run(aner: str, chains: list[Chain]) -> list[str]:
    """What differs in each chain that disagrees."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chains.aner")
        path.write_text(PRELUDE + "".join(chain.program() for chain in chains))
        result = subprocess.run([aner, "run", path], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(
            f"chains {chains[0].seed} to {chains[-1].seed} ended with status {result.returncode}:\n{result.stderr}"
        )
    outputs = result.stdout.split("chain\n")[1:]
    found = (chain.disagreement(output.splitlines()) for chain, output in zip(chains, outputs, strict=True))
    return [text for text in found if text]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("aner", help="the aner binary")
    parser.add_argument("count", type=int, help="the number of chains")
    parser.add_argument("seed", type=int, help="the seed of the first chain; the others follow it")
    parser.add_argument("--print", action="store_true", help="print the Aner program, and do not run it")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    seeds, checks, faults = range(options.seed, options.seed + options.count), 0, 0
    for start in range(0, len(seeds), CHAINS_PER_PROGRAM):
        chains = [Chain(seed) for seed in seeds[start : start + CHAINS_PER_PROGRAM]]
        if options.print:
            print(PRELUDE * (start == 0) + "".join(chain.program() for chain in chains))
            continue
        checks += sum(len(chain.checks) for chain in chains)
        for text in run(options.aner, chains):
            faults += 1
            print(text)
    print(f"# {len(seeds)} chains, {checks} checks, {faults} chains disagree")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
