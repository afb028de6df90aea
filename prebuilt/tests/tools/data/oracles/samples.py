"""Prints 2,000 samples with their statistics."""

import json
import math
import random
import statistics
from fractions import Fraction

rng = random.Random(1)


def sample() -> list[float]:
    scale = 10.0 ** rng.randint(-250, 250)
    draw = rng.choice([
        lambda: float(rng.randint(-50, 50)),
        lambda: round(rng.uniform(0, 1000), 2),
        lambda: rng.gauss(1e9, 0.001),
        lambda: rng.gauss(0, 1) * scale,
        lambda: rng.choice([-1, 1]) * 10.0 ** rng.uniform(-30, 30),
    ])
    return [draw() for _ in range(rng.choice([2, 3, 10, rng.randint(2, 200)]))]


for _ in range(2000):
    values = sample()
    percentiles = statistics.quantiles(map(Fraction, values), n=100, method="inclusive")
    expected = {
        "count": len(values),
        "sum": math.fsum(values),
        "mean": statistics.mean(values),
        "median": statistics.median(values),
        "min": min(values),
        "max": max(values),
        "stdDev": statistics.stdev(values),
        **{f"p{percent}": float(percentiles[percent - 1]) for percent in (25, 75, 95)},
    }
    print(json.dumps({"arguments": {"values": values}, "expected": expected}))
