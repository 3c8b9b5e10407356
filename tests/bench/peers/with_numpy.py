"""The matrix products in NumPy, on PyTorch's random numbers."""

import problems
from timing import Result, serve, time_products


def run(name: str) -> Result:
    problems.reset(name)
    return time_products(problems.PRODUCTS[name], *(matrix.numpy() for matrix in problems.matrices()))


if __name__ == "__main__":
    serve(run)
