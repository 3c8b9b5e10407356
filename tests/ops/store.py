"""Stores PyTorch's results for the tables of ops: `python tests/ops/store.py [FAMILY...]`.

A file in results/ has three kinds of line, with tabs between the fields:

    table   a line of the table, word for word
    input   name, tensor
    call    op, Aner code, input names, checks, results or !kind, gradients

A tensor is `dtype [sizes] values`, and `;` separates tensors. lib/driver.aner explains the checks.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import table
import torch
import translation

Tensors = list[Any]
Function = Callable[[Tensors], Tensors]

FOLDER = Path(__file__).parent
SHORT_NAMES = {dtype: short for short, (_, dtype) in translation.DTYPES.items()}
DIGITS = {"f64": 12, "f32": 7, "f16": 4, "bf16": 3}
REFUSALS = (RuntimeError, IndexError, ValueError, TypeError, AssertionError, ZeroDivisionError, OverflowError)
STEP = 1e-6


def describe(tensor: Any) -> str:
    dtype = SHORT_NAMES[tensor.dtype]
    values = [f"{v:.{DIGITS[dtype]}g}" if dtype in DIGITS else str(int(v)) for v in tensor.flatten().tolist()]
    return " ".join([dtype, str(list(tensor.shape)).replace(" ", ""), *values])


def describe_all(tensors: Tensors) -> str:
    return ";".join(map(describe, tensors))


def describe_input(given: table.Input) -> str:
    return " ".join([given.dtype, str(given.shape).replace(" ", ""), *map(str, given.values)])


def make_inputs(call: table.Call) -> Tensors:
    return [torch.tensor(x.values, dtype=translation.DTYPES[x.dtype][1]).reshape(x.shape) for x in call.inputs]


def weights(like: Any) -> Any:
    return ((torch.arange(like.numel()) * 7 % 11 - 4.5) / 4).to(like.dtype).reshape(like.shape)


def weighted_sum(tensors: Tensors) -> Any:
    return sum(((t * weights(t)).sum() for t in tensors if t.is_floating_point()), torch.zeros([]))


def transposed(tensor: Any) -> Any:
    backwards = list(range(tensor.ndim))[::-1]
    return tensor.permute(backwards).contiguous().permute(backwards)


def spaced(tensor: Any) -> Any:
    return torch.stack([tensor, tensor], -1)[..., 1]


def ignores_layout(function: Function, call: table.Call, results: Tensors) -> bool:
    try:
        for arrange in (transposed, spaced):
            again = function([arrange(x) for x in make_inputs(call)])
            torch.testing.assert_close(again, results, equal_nan=True, rtol=0.02, atol=0.02)
    except REFUSALS:
        return False
    return True


def gradients(function: Function, inputs: Tensors, learned: list[int]) -> Tensors:
    """Of the weighted sum of the results. Empty if no result records its history."""
    leaves = [x.detach().requires_grad_(position in learned) for position, x in enumerate(inputs)]
    total = weighted_sum(function([leaf.clone() for leaf in leaves]))
    if not total.requires_grad:
        return []
    return list(torch.autograd.grad(total, [leaves[position] for position in learned], materialize_grads=True))


def is_smooth(function: Function, inputs: Tensors, learned: list[int]) -> bool:
    """Whether finite differences find PyTorch's own gradient: they do not at a kink, a tie or a NaN."""
    found = gradients(function, inputs, learned)
    for position, gradient in zip(learned, found, strict=False):
        totals = []
        for step in (STEP, -STEP):
            moved = [x.clone() for x in inputs]
            moved[position] += step * weights(gradient)
            totals.append(weighted_sum(function(moved)).item())
        slope = weighted_sum([gradient]).item()
        if not abs((totals[0] - totals[1]) / (2 * STEP) - slope) < 1e-6 * (1 + abs(slope)):
            return False
    return bool(found)


def derivative_of_squares(function: Function, learned: list[int]) -> Function:
    """Squaring gives even a linear op a second derivative."""

    def derivative(inputs: Tensors) -> Tensors:
        chosen = [inputs[position].requires_grad_() for position in learned]
        total = weighted_sum([y * y for y in function([x.clone() for x in inputs])])
        return list(torch.autograd.grad(total, chosen, create_graph=True, materialize_grads=True))

    return derivative


def smoothness_checks(function: Function, call: table.Call, learned: list[int]) -> list[str]:
    if any(x.dtype in ("f16", "bf16") for x in call.inputs):
        return []
    precise = [x.double() if x.is_floating_point() else x for x in make_inputs(call)]
    checks = []
    try:
        if is_smooth(function, precise, learned):
            checks.append("slope")
            if is_smooth(derivative_of_squares(function, learned), precise, learned):
                checks.append("twice" if call.twice else "curve")
    except REFUSALS:
        pass  # The sample does not run in Float64, or PyTorch lacks the second derivative.
    return checks


def gradient_checks(function: Function, call: table.Call) -> tuple[list[str], Tensors]:
    learned = [position for position, x in enumerate(call.inputs) if x.dtype in table.FLOATS and not x.constant]
    if not learned:
        return [], []
    try:
        found = gradients(function, make_inputs(call), learned)
    except RuntimeError as error:
        if "derivative for" not in str(error):
            raise
        return [], []
    return [f"d{position}" for position in learned] + smoothness_checks(function, call, learned), found


def shares_memory(results: Tensors, inputs: Tensors) -> bool:
    before = describe_all(results)
    for tensor in inputs:
        tensor.copy_(tensor == 0)
    return describe_all(results) != before


def outcome(call: table.Call) -> tuple[list[str], str, str] | None:
    """The checks, results and gradients of a call. None if PyTorch only lacks a half-precision kernel for it."""
    sample, inputs = translation.as_function(call.aner, call.pytorch), make_inputs(call)
    try:
        sample(inputs)
    except REFUSALS as error:
        if not call.error and not call.sweeps_dtypes:
            raise
        if any(f"not implemented for '{name}'" in str(error) for name in ("Half", "BFloat16")):
            return None
        return [], f"!{call.error or 'dtype'}", ""
    if call.error:
        raise ValueError("PyTorch accepts this call")
    # batch_norm writes to its running statistics without counting a version.
    changes = [x._version or describe(x) != describe(old) for x, old in zip(inputs, make_inputs(call), strict=True)]
    written = [position for position, changed in enumerate(changes) if changed]

    def function(arguments: Tensors) -> Tensors:
        return sample(arguments) + [arguments[position] for position in written]

    inputs = make_inputs(call)
    results = function(inputs)
    text = describe_all(results)
    checks, found = gradient_checks(function, call)
    checks += [f"w{position}" for position in written]
    checks += ["layouts"] * (bool(inputs) and ignores_layout(function, call, results))
    checks += ["leaf"] * any(y.requires_grad for y in results)
    checks += ["view"] * shares_memory(results, inputs)
    return checks, text, describe_all(found)


def store(path: Path) -> bool:
    lines: list[str] = []
    known: set[str] = set()
    succeeded = True
    for line, calls in table.read(path.read_text()):
        lines.append(f"table\t{line}")
        for call in calls:
            try:
                stored = outcome(call)
            except (*REFUSALS, SyntaxError, StopIteration) as error:
                print(f"{path.name}: {call.aner}", *(x.name for x in call.inputs), f"\n    {error!r}", file=sys.stderr)
                succeeded = False
                continue
            if stored is None:
                continue
            lines += [f"input\t{x.name}\t{describe_input(x)}" for x in call.inputs if x.name not in known]
            known |= {x.name for x in call.inputs}
            checks, results, found = stored
            code = call.aner if translation.ends_in_value(call.aner) else f"{call.aner}; ()"
            names = " ".join(x.name for x in call.inputs)
            lines.append("\t".join(["call", call.op, code, names, " ".join(checks), results, found]).rstrip())
    if succeeded:
        (FOLDER / "results" / f"{path.stem}.tsv").write_text("\n".join(lines) + "\n")
    return succeeded


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    paths = [FOLDER / f"{family}.ops" for family in sys.argv[1:]] or sorted(FOLDER.glob("*.ops"))
    stored = [store(path) for path in paths]
    sys.exit(0 if all(stored) else 1)


if __name__ == "__main__":
    main()
