"""The other examples in NumPy, in the form that `simulations.py` describes."""

import numpy as np

from bench.gpt2_block import block


def add(sums):
    return {"sums": np.arange(1, 16, 2) + 0.5}


def matmul(c, a, b):
    return {"c": a @ b}


naive_matmul = matmul


def mandelbrot(image, real, imaginary, zoom, limit):
    offsets = (np.arange(384) - 192) / 128 / 2**zoom
    z = c = real + offsets + 1j * (imaginary - offsets[:, None])
    counts = np.zeros(c.shape, int)
    for _ in range(limit):
        is_near = abs(z) < 2
        counts += is_near
        z = np.where(is_near, z * z + c, z)
    return {"image": counts}


def pi(slices):
    return {"printed": np.pi}


def kernel(signal, pitch, decay):
    return {"signal": np.exp(np.arange(512) * (1j * pitch - decay)).imag}


def gpt2_block(**arrays):
    return {"result": block(*arrays.values())}


def transpose(output, input):
    return {"output": input.T}


def reduction(block_sums, values, total):
    return {"block_sums": values.reshape(32, -1).sum(1), "printed": values.sum()}


def prefix_sum(walk, noise, drift):
    return {"walk": np.cumsum(noise - 0.5 + drift)}


def histogram(counts, faces, dice):
    return {"counts": np.bincount(faces[:dice].sum(0), minlength=64)}


def softmax(shares, scores, temperature):
    weights = np.exp(scores / temperature)
    return {"shares": weights / weights.sum(1, keepdims=True)}


def k_means(map, points, centres, k):
    def nearest(places):
        return np.linalg.norm(places[..., None, :] - centres[:k], axis=-1).argmin(-1)

    owners = nearest(points)
    for owner in set(owners):
        centres[owner] = points[owners == owner].mean(0)
    return {"centres": centres, "map": nearest(np.moveaxis(np.indices(map.shape), 0, -1) / 192)}


def gaussian_elimination(upper, solution, equations, diagonal):
    system = equations + diagonal * np.eye(32, 33)
    matrix = system[:, :32]
    # Row i ends as itself, less the mix of earlier rows that matches its first i columns.
    rows = [
        system[i] - np.linalg.solve(matrix[:i, :i].T, matrix[i, :i]) @ system[:i] for i in range(32)
    ]
    return {"upper": np.array(rows), "solution": np.linalg.solve(matrix, system[:, 32])}


def tiling_a_matmul(c, a, b):
    return {"c": c + a @ b}


def interchange(blurred, image):
    blurred = blurred.copy()
    blurred[1:-1, 1:-1] = (image[:-2] + image[1:-1] + image[2:])[:, 1:-1] / 3
    return {"blurred": blurred}


def fuse_and_interchange(out, trail, image):
    out, trail = out.copy(), trail.copy()
    for row in range(1, 256):
        trail[row] = 0.9 * trail[row - 1] + image[row]
        out[row] = 0.9 * out[row - 1] + trail[row]
    return {"out": out, "trail": trail}
