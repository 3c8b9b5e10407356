"""Runs an Aner sample in PyTorch. The two differ only in spelling, and in the functions that are adapted here."""

import ast
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

DTYPES = {
    "f64": ("Float64", torch.float64),
    "f32": ("Float32", torch.float32),
    "f16": ("Float16", torch.float16),
    "bf16": ("BFloat16", torch.bfloat16),
    "i64": ("Int64", torch.int64),
    "i32": ("Int32", torch.int32),
    "i16": ("Int16", torch.int16),
    "i8": ("Int8", torch.int8),
    "u8": ("UInt8", torch.uint8),
    "bool": ("Bool", torch.bool),
}

ADAPTED: dict[str, Callable[..., Any]] = {
    "shape": lambda t: list(t.shape),
    "stride": lambda t: list(t.stride()),
    "ndim": lambda t: t.ndim,
    "dtype": lambda t: next(name for name, dtype in DTYPES.values() if dtype == t.dtype),
    "item": lambda t: float(t.item()),
    "floats": lambda t: t.detach().double().flatten().clone(),
    "ints": lambda t: t.detach().long().flatten().clone(),
    "slice": torch.ops.aten.slice,
    "variance": torch.var,
    "mse": functional.mse_loss,
    "empty": torch.zeros,
    "sort": partial(torch.sort, stable=True),
    "argsort": partial(torch.argsort, stable=True),
    "uniform_": lambda t, low=0, high=1, **labelled: t.uniform_(low, high, **labelled),
    "Generator": lambda seed: torch.Generator().manual_seed(seed),
}


def call_by_name(name: str, *arguments: Any, **labelled: Any) -> Any:
    if name in ADAPTED:
        result = ADAPTED[name](*arguments, **labelled)
    else:
        owners = (torch.Tensor,) if name in ("cpu", "cuda") else (functional, torch, torch.Tensor)
        result = getattr(next(owner for owner in owners if hasattr(owner, name)), name)(*arguments, **labelled)
    return None if name.endswith("_") else result


class ToPyTorch(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute):
            owner = node.func.value
            receiver = [] if ast.unparse(owner) == "nn" else [owner]
            node.args = [ast.Constant(node.func.attr), *receiver, *node.args]
            node.func = ast.Name("call_by_name", ast.Load())
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        dtype = dict(DTYPES.values()).get(str(node.value))
        return ast.parse(str(dtype), mode="eval").body if dtype else node


def parse_aner(source: str) -> ast.Module:
    return ast.parse(re.sub(r"\b([a-z_]\w*): ", r"\1=", source.replace("let ", "")))


def ends_in_value(source: str) -> bool:
    return isinstance(parse_aner(source).body[-1], ast.Expr)


def as_function(aner: str, pytorch: str | None) -> Callable[[list[Any]], list[Any]]:
    """The sample as a function from its inputs to its results."""
    tree = ast.parse(pytorch) if pytorch else ToPyTorch().visit(parse_aner(aner))
    if isinstance(tree.body[-1], ast.Expr):
        tree.body[-1] = ast.Assign([ast.Name("result", ast.Store())], tree.body[-1].value)
    code = compile(ast.fix_missing_locations(tree), aner, "exec")
    names = {"torch": torch, "F": functional, "math": math, "call_by_name": call_by_name, "fail": fail}
    names |= {"true": True, "false": False, "none": None, "Int": int, "Float": float, "Bool": bool}

    def run(inputs: list[Any]) -> list[Any]:
        scope = names | {f"x{position}": tensor for position, tensor in enumerate(inputs)}
        torch.manual_seed(7)
        exec(code, scope)
        return as_tensors(scope.get("result"))

    return run


def fail() -> None:
    """Stands for a call that PyTorch accepts and Aner refuses."""
    raise ValueError("Aner differs on purpose")


def as_tensors(result: Any) -> list[Any]:
    """Mirrors `results` in lib/driver.aner."""
    if result is None:
        return []
    if isinstance(result, torch.Tensor):
        return [result]
    if isinstance(result, str):
        return [torch.tensor(list(result.encode()))]
    if isinstance(result, int | float):
        return [torch.tensor(result, dtype=torch.float64 if isinstance(result, float) else None)]
    if isinstance(result, list) and all(isinstance(item, int) for item in result):
        return [torch.tensor(result, dtype=torch.int64)]
    return list(result)
