"""Mirror spheres, with structs, `float3` and rays that part ways (in the style of a renderer)."""

import numpy as np
from numpy.random import Generator

from workload import Launch, Output, sample, uniform


def make(rng: Generator, gpu: bool) -> list[Launch]:
    side, count = (4096 if gpu else 512), 24
    spheres = uniform(rng, (count, 8))
    spheres[:, :4] = spheres[:, :4] * (8, 8, 4, 0.5) + (-4, -4, 7, 0.4)
    centres, radii, colours, shares = np.split(spheres.astype(np.float64), [3, 4, 7], axis=1)

    at = sample(rng, side * side)
    y, x = (np.array(np.divmod(at, side)) + 0.5) / side - 0.5
    direction = np.stack([x, y, np.ones(at.size)], axis=1)
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    origin, light, weight = np.zeros((at.size, 3)), np.zeros((at.size, 3)), np.ones((at.size, 1))
    for _ in range(3):
        to_centre = centres - origin[:, None]
        along = (to_centre * direction[:, None]).sum(axis=2)
        inside = along**2 - (to_centre**2).sum(axis=2) + radii.T**2
        t = along - np.sqrt(abs(inside))
        t[(inside < 0) | (t <= 0.01)] = np.inf
        hit, distance = t.argmin(axis=1), t.min(axis=1, keepdims=True)
        missed = np.isinf(distance)
        origin += np.where(missed, 0, distance) * direction
        normal = origin - centres[hit]
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        shade = colours[hit] * np.maximum(-normal[:, 2:], 0) ** 1.5
        light += weight * np.where(missed, 0.5 + 0.5 * direction[:, 1:2], shade)
        weight *= np.where(missed, 0, shares[hit])
        direction -= 2 * (direction * normal).sum(axis=1, keepdims=True) * normal

    want = np.pad(light, ((0, 0), (0, 1)), constant_values=1)
    picture = Output(np.float32, (side * side, 4), want, at, atol=2e-3, outliers=0.002)
    size = np.int32(side)
    return [Launch("ray_cast", (side * side,), (64,), [spheres, np.int32(count), picture, size])]
