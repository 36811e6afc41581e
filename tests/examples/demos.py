"""The demos in NumPy, in the form that `simulations.py` describes. Results go by their number."""

import numpy as np


def mix(start, end, share):
    return start + share * (end - start)


def sample(cells, y, x):
    """Bilinear, and wraps round from side to side."""
    (top, down), (left, across) = divmod(y, 1), divmod(x, 1)
    top, left, width = top.astype(int), left.astype(int), cells.shape[1]
    above, below = (
        mix(cells[row, left % width], cells[row, (left + 1) % width], across[..., None])
        for row in (top, top + 1)
    )
    return mix(above, below, down[..., None])


def fluid(tank, frame, pointer_x, pointer_y, pointer_dx, pointer_dy, is_down, pace, fading):
    y, x = np.indices((288, 384), float)
    if frame == 0:
        angles = np.multiply.outer(y, [0.052] * 3 + [0.031]) + np.array([0, 1.2, 0.9, 0.6])
        bands = np.sin(angles + np.multiply.outer(x, [0.02] * 3 + [0.013]))
        bands[..., 3] *= np.sin(0.034 * x)
        tank = bands * [0.42, 0.36, 0.36, 0.35] + [0.33, 0.28, 0.52, 0]
        return {"result0": tank[..., :3], "result1": tank}

    j, i = np.arange(1, 37)[:, None] * np.pi / 287, np.arange(1, 49)[:, None] * np.pi / 383
    down, across = np.sin(j * y[:, 0]) / np.sqrt(287 / 2), np.sin(i * x[0]) / np.sqrt(383 / 2)
    waves = down @ tank[..., 3] @ across.T / (j**2 + i.T**2)
    slope_y, slope_x = np.gradient(np.pad(down.T @ waves @ across, 1, "edge"))
    from_y = (y - 0.4 * pace * slope_x[1:-1, 1:-1]).clip(0, 286.99)
    from_x = (x + 0.4 * pace * slope_y[1:-1, 1:-1]).clip(0, 382.99)
    tank = mix(sample(tank, from_y, from_x), [0.02, 0.02, 0.14, 0], fading)

    angles = (frame + 900) * np.array([[0.011, 0.017], [0.014, 0.009], [0.008, 0.013]])
    spoons = [*np.hstack([np.sin(angles) * [140, 100] + [192, 144], 0.08 * np.cos(angles)])]
    spoons += [(384 * pointer_x, 288 * pointer_y, 12 * pointer_dx, 9 * pointer_dy)] * is_down
    inks = [1.2, 0.1, 0.4], [0, 0.75, 1.2], [1.4, 0.75, 0.15], [1, 1.1, 1.05]
    for (at_x, at_y, push_x, push_y), ink in zip(spoons, inks, strict=False):
        touch = np.exp(-0.011 * (y[:, :1] - at_y) ** 2) * np.exp(-0.011 * (x[0] - at_x) ** 2)
        spin = np.tanh((y - at_y) * push_x - (x - at_x) * push_y)
        tank = mix(tank, np.dstack([np.full((288, 384, 3), ink), spin]), touch[..., None])
    return {"result0": tank[..., :3], "result1": tank}


def galaxy(places, velocities, luck, frame, x, y, down, mass, heavy):
    """A point of the plane is a complex number."""
    z, v, (out, side) = places @ [1, 1j], velocities @ [1, 1j], luck.T

    def pull(offset):
        return offset / (abs(offset) ** 2 + 0.003) ** 1.5

    you = 0.15 * down * pull(2.4 * complex(x - 0.5, 0.5 - y) - z)
    v = v + 0.006 * (mass * pull(z[:heavy] - z[:, None]).mean(1) + you - z / (abs(z) ** 2 + 0.02))
    z = z + 0.006 * v

    stars = np.arange(len(z))
    angle = np.pi * stars + 0.009 * frame - 5.5 * out + 0.22 * np.tan(3 * side - 1.5)
    young = out * (1 + out) / 2 * np.exp(1j * angle)
    orbit = 1j * young * np.sqrt((1 + 2 * mass) / (abs(young) ** 2 + 0.02))
    is_born = (frame == 0) | ((stars + frame) % 251 == 0)
    z = np.where(is_born, young, z)
    v = np.where(is_born, orbit + 0.025 * np.sin(luck * [90, 70]) @ [1, 1j], v)
    return {"result0": np.c_[z.real, z.imag], "result1": np.c_[v.real, v.imag]}


def length(vectors):
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot(a, b):
    return (a * b).sum(-1, keepdims=True)


def ray_marcher(time, x, y, frequency, thickness, rows):
    def distance(p):
        q = frequency * p + time / 2
        wall = abs(dot(np.sin(q), np.roll(np.cos(q), -1, -1))) / (1.6 * frequency) - thickness
        return np.hypot(wall.clip(0), (length(p) - 1).clip(0)) - 0.03

    bearing, elevation, up = 5 * (0.5 - x), 0.9 * y, np.array([0, 1, 0])
    back = np.cos(elevation) * np.array([np.sin(bearing), 0, np.cos(bearing)])
    back += np.sin(elevation) * up
    right = np.cross(up, back) / np.cos(elevation)
    below, across = np.indices((rows, rows * 4 // 3, 1))[:2] + 0.5
    way = (across - across.mean()) * right + (below - rows / 2) * np.cross(right, back)
    way = way / rows - 1.1 * back
    way, eye = way / length(way), 3 * back

    far, goes_on = np.full(across.shape, 1.9), True
    for _ in range(97):
        room = distance(eye + far * way)
        far += room * goes_on
        goes_on &= (room > 2e-4) & (far < 4.1)
    to_floor = (eye[1] + 1.1) / (-way[..., 1:2]).clip(0.01)
    p = eye + np.where(far < 4.1, np.minimum(far, to_floor), to_floor) * way
    corners = np.array([[1, -1, -1], [-1, -1, 1], [-1, 1, -1], [1, 1, 1]])
    slope = sum(corner * distance(p + 0.004 * corner) for corner in corners)
    is_ball = length(p) < 1.1
    normal = np.where(is_ball, slope / np.sqrt(dot(slope, slope) + 1e-12), up)

    sun, sunlight = np.array([-0.53, 0.74, 0.41]), np.array([1.9, 1.55, 1.2])
    lit, far = 1, 0.05
    for _ in range(24):
        room = distance(p + far * sun)
        lit, far = np.minimum(lit, 8 * room / far), far + room.clip(0.05)
    direct = lit.clip(0) * dot(normal, sun).clip(0, 1) * sunlight
    ambient = (distance(p + 0.15 * normal) / 0.15).clip(0, 1) * [0.3, 0.4, 0.62]
    glaze = np.cos((5.2 * length(p) + [0.9, 2.2, 3.3]) / 2) ** 4
    glint = is_ball * np.exp(48 * (dot(normal, sun - way) / length(sun - way) - 1))
    colour = np.where(is_ball, glaze, [0.1, 0.12, 0.2]) * (ambient + direct) + glint * direct
    seen = mix(np.array([0.008, 0.012, 0.035]), colour, np.exp(-0.16 * dot(p, p)))
    return {"result0": np.sqrt(np.tanh(seen))}


def halftone(photo, dots, twist, exposure):
    y, x, ink = np.indices(photo.shape)
    size = photo.shape[1] / dots
    on_grid = 2 * np.pi * (x + 1j * y) / size * np.exp(1j * (0.26 + twist * ink))
    screen = (2 + np.cos(on_grid.real) + np.cos(on_grid.imag)) / 4
    return {"result0": (0.5 + (exposure * photo - screen) * size / 2).clip(0, 1)}


def learning(weights, output, scatter, frame, turns, rate, steps):
    labels, radius = (-1) ** np.arange(256), np.sqrt(0.012 + 0.003 * np.arange(256))
    angle = 2 * np.pi * turns * radius
    places = np.c_[np.sin(angle), np.cos(angle)] * (labels * radius)[:, None]
    points = np.c_[places + 0.08 * scatter[:, :2], np.ones(256)]
    hidden = weights if frame else 8 * weights - 4
    for _ in range(steps):
        guesses = np.tanh(np.sin(points @ hidden) @ output)
        nudges = rate / 256 * (labels - guesses) * (1 - guesses**2)
        hidden, output = (
            hidden + points.T @ (np.outer(nudges, output) * np.cos(points @ hidden)),
            output + nudges @ np.sin(points @ hidden),
        )

    y, x = np.indices((320, 320)) / 160 - 1
    everywhere = np.tanh(np.sin(np.dstack([x, y, np.ones_like(x)]) @ hidden) @ output)
    stamps, dome = np.zeros((320, 320)), (2 - ((np.indices((7, 7)) - 3) ** 2).sum(0) / 5).clip(0)
    for (column, row), label in zip((160 * points[:, :2] + 160).astype(int), labels, strict=True):
        stamps[row - 3 : row + 4, column - 3 : column + 4] += label * dome
    cover = np.tanh(stamps)
    level = (0.6 * everywhere * (1 - abs(cover)) + 2.2 * cover)[..., None]
    hues = np.where(level > 0, [0.95, 0.42, 0.06], [0.04, 0.5, 0.88])
    picture, loss = abs(level) * hues + [0.05, 0.06, 0.12], np.mean((labels - guesses) ** 2)
    return {"result0": picture, "result1": loss, "result2": hidden, "result3": output}


def weather(warmth, hour, waves, pointer_x, pointer_y, is_down, jet, storms, sun):
    y, x = np.indices((240, 384), float)
    units = 2 * np.pi / np.array([384, 478, 360])
    east, south, phase = (np.floor(waves * [5, 4, 360] + 1) * units).T[..., None]
    squared = east**2 + south**2
    rows = np.sin(east * (x[0] + (4e-4 / squared - 0.3) * hour) + phase) / np.sqrt(squared)
    pressure = jet * y + storms * np.sin(south * y[:, 0]).T @ rows
    from_pointer = np.hypot(x - 384 * pointer_x, y - 240 * pointer_y)
    pressure -= 130 * is_down * np.exp(-0.0012 * from_pointer**2)
    u = np.pad(np.diff(pressure, axis=0), [(0, 1), (0, 0)], "edge")
    v = np.pad(-np.diff(pressure, axis=1), [(0, 0), (0, 1)], "edge")
    carried = sample(warmth[..., None], (y - v).clip(0, 238.99), x - u)[..., 0]
    climate = 0.2 * y - 24
    return {"result0": mix(carried, climate, sun) if hour else climate, "result1": u, "result2": v}
