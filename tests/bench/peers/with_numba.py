"""The loops over arrays in Numba, compiled before the clock starts."""

import numpy as np
from numba import njit
from timing import serve, time_call


def stencil() -> float:
    n = 256
    u, v = np.zeros((n, n)), np.zeros((n, n))
    u[0] = v[0] = 1
    for _ in range(4000):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) + 0.000001
        u, v = v, u
    return u.sum()


def dtw() -> float:
    n, check = 1000, 0.0
    cost = np.full((n + 1, n + 1), 1e30)
    cost[0, 0] = 0
    for shift in range(100):
        a, b = np.sin(0.01 * np.arange(n)), np.sin(0.013 * np.arange(n) + shift)
        for i in range(1, n + 1):
            for j in range(1, n + 1):
                best = min(min(cost[i - 1, j], cost[i - 1, j - 1]), cost[i, j - 1])
                cost[i, j] = abs(a[i - 1] - b[j - 1]) + best
        check += cost[n, n]
    return check


if __name__ == "__main__":
    compiled = {work.__name__: njit("float64()")(work) for work in (stencil, dtw)}
    serve(lambda name: time_call(compiled[name]))
