"""The first set's tensor workloads in JAX, each step under `jit`, on PyTorch's data and first weights."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import problems
from jax import Array
from timing import Result, serve, time_call, time_products, time_steps

Weights = dict[str, Array]


def from_torch(tensor: Any) -> Array:
    return jnp.array(tensor.detach().numpy())


def linear(p: Weights, layer: str, x: Array) -> Array:
    return x @ p[f"{layer}.weight"].T + p[f"{layer}.bias"]


def norm(p: Weights, layer: str, x: Array) -> Array:
    return jax.nn.standardize(x, epsilon=1e-5) * p[f"{layer}.weight"] + p[f"{layer}.bias"]


def mlp(p: Weights, x: Array) -> Array:
    return linear(p, "4", jax.nn.relu(linear(p, "2", jax.nn.relu(linear(p, "0", x)))))


def cnn(p: Weights, x: Array) -> Array:
    x, layouts = x.transpose(0, 2, 3, 1), ("NHWC", "OIHW", "NHWC")
    for layer in ("0", "3"):
        x = jax.lax.conv_general_dilated(x, p[f"{layer}.weight"], (1, 1), "SAME", dimension_numbers=layouts)
        batch, height, width, channels = x.shape
        x = jax.nn.relu(x + p[f"{layer}.bias"]).reshape(batch, height // 2, 2, width // 2, 2, channels).max((2, 4))
    return linear(p, "7", x.transpose(0, 3, 1, 2).reshape(len(x), -1))


def transformer(p: Weights, x: Array) -> Array:
    x = p["0.weight"][x]
    for block in ("1", "2"):
        qkv = linear(p, f"{block}.qkv", norm(p, f"{block}.norm1", x)).reshape(16, 64, 3, 4, 32)
        attended = jax.nn.dot_product_attention(*qkv.transpose(2, 0, 1, 3, 4), is_causal=True)
        x = x + linear(p, f"{block}.proj", attended.reshape(x.shape))
        hidden = linear(p, f"{block}.up", norm(p, f"{block}.norm2", x))
        x = x + linear(p, f"{block}.down", jax.nn.gelu(hidden, approximate=False))
    return linear(p, "4", norm(p, "3", x))


def train(problem: problems.Training, forward: Callable[[Weights, Array], Array]) -> Result:
    rate = problem.optimizer.defaults["lr"]
    pairs = zip(problem.x.split(problem.batch), problem.y.split(problem.batch), strict=True)
    batches = [(from_torch(x), from_torch(y)) for x, y in pairs]
    weights = {name: from_torch(value) for name, value in problem.model.state_dict().items()}
    state = [weights, jax.tree.map(jnp.zeros_like, weights), jax.tree.map(jnp.zeros_like, weights)]

    def loss_of(p: Weights, x: Array, y: Array) -> Array:
        return -jnp.take_along_axis(jax.nn.log_softmax(forward(p, x)), y[..., None], -1).mean()

    def adam(state: list[Weights], t: Array, x: Array, y: Array) -> tuple[Array, list[Weights]]:
        p, m, v = state
        loss, g = jax.value_and_grad(loss_of)(p, x, y)
        m = {k: 0.9 * m[k] + 0.1 * g[k] for k in p}
        v = {k: 0.999 * v[k] + 0.001 * g[k] ** 2 for k in p}
        p = {k: p[k] - rate / (1 - 0.9**t) * m[k] / (jnp.sqrt(v[k] / (1 - 0.999**t)) + 1e-8) for k in p}
        return loss, [p, m, v]

    update = jax.jit(adam, donate_argnums=0)

    def step(i: int) -> float:
        loss, state[:] = update(state, i + 1.0, *batches[i % len(batches)])
        return float(loss)

    return time_steps(problem.count, step)


def tiny() -> Result:
    x, y, first = map(from_torch, problems.tiny())

    def loss_of(w: Array) -> Array:
        return ((x @ w - y) ** 2).mean()

    update = jax.jit(lambda w: w - problems.TINY_RATE * jax.grad(loss_of)(w))

    def descend(steps: int) -> float:
        w = first
        for _ in range(steps):
            w = update(w)
        return float(loss_of(w))

    descend(2)
    return time_call(lambda: descend(problems.TINY_STEPS))


def elementwise() -> Result:
    x, y = map(from_torch, problems.elementwise())
    both = jax.jit(jax.value_and_grad(lambda x, y, shift: (jnp.tanh(x * y + shift) * jax.nn.sigmoid(x) + y * y).mean()))

    def step(i: int) -> float:
        loss, gradient = both(x, y, 0.01 * i)
        return float(loss) + float(gradient.sum())

    return time_steps(problems.ELEMENTWISE_STEPS, step)


def run(name: str) -> Result:
    problems.reset(name)
    jax.config.update("jax_enable_x64", name in problems.IN_FLOAT64)
    if name in problems.TRAINING:
        return train(problems.TRAINING[name](), {"mlp": mlp, "cnn": cnn, "transformer": transformer}[name])
    if name in problems.PRODUCTS:
        return time_products(problems.PRODUCTS[name], *map(from_torch, problems.matrices()))
    return {"tiny": tiny, "elementwise": elementwise}[name]()


if __name__ == "__main__":
    serve(run)
