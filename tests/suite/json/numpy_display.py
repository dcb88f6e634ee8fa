"""Prints numpy_display.jsonl: arrays, and what NumPy's str() makes of them. Takes the number of cases."""

import json
import sys

import numpy as np

SHAPES = [(), (1,), (4,), (7,), (19,), (2, 3), (3, 1), (2, 2, 2), (2, 1, 2, 2), (0,), (2, 0)]
LARGE_SHAPES = [(8, 8), (2, 20), (101,), (7, 15), (7, 2, 8)]
DTYPES = ["float64"] * 4 + ["float32"] * 3 + ["float16"] * 2 + ["int64", "uint8", "bool", "string"]
WORDS = ["a", "", "héllo", "it's", 'say "it\'s"', "x\ty\\"]


def draw(rng: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    if dtype == "string":
        return np.asarray(rng.choice(WORDS if shape else WORDS[:4], shape))
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.8)
    if "int" in dtype:
        return np.asarray(rng.integers(-50, 10 ** rng.integers(1, 12), shape)).astype(dtype)
    scale = 10.0 ** rng.choice([-120, -6, -2, 0, 0, 0, 1, 2, 4, 7, 9, 17])
    values = np.asarray(np.round(rng.normal(0, 4, shape), rng.choice([0, 1, 3, 6])) * scale)
    values = np.where(rng.random(shape) < rng.choice([0, 0, 0.3]), rng.choice([np.nan, -np.inf, 0], shape), values)
    with np.errstate(over="ignore"):
        return values.astype(dtype)


def printed(array: np.ndarray) -> str:
    """Small floats take no exponent just because large ones are near, unless one would print as zero."""
    with np.printoptions(precision=4, threshold=100, suppress=False):
        if array.dtype.kind == "f" and array.ndim:
            kept = [[0, 1, 2, -3, -2, -1] if size > 6 and array.size > 100 else range(size) for size in array.shape]
            shown = array[np.ix_(*kept)]
            np.set_printoptions(suppress=not np.any((shown != 0) & (abs(shown) < 1e-4)))
        return str(array)


def main() -> None:
    rng = np.random.default_rng(1)
    for case in range(int(sys.argv[1])):
        shapes = SHAPES if case % 10 else LARGE_SHAPES
        dtype, shape = str(rng.choice(DTYPES)), shapes[rng.integers(len(shapes))]
        array = draw(rng, dtype, shape)
        line = json.dumps({"dtype": dtype, "shape": shape, "values": array.tolist(), "text": printed(array)})
        print(line.replace("NaN", '"NaN"').replace("-Infinity", '"-inf"').replace("Infinity", '"inf"'))


if __name__ == "__main__":
    main()
