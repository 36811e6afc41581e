"""What a mistake shared by an example and its NumPy version would still break."""

import numpy as np
import pytest

from tests.examples.running import call, defaults


def run(name, **changes):
    before = defaults(name) | changes
    return before, call(name, before)[0]


def test_heat_is_conserved_and_spreads_at_its_rate():
    before, after = run("heat", rate=0.2, steps=100)
    squares = (np.arange(258) - 128.5) ** 2
    old, new = (np.average(squares, weights=each["u"].sum(0)) for each in (before, after))
    assert after["u"].sum() == pytest.approx(before["u"].sum(), 1e-5)
    assert new - old == pytest.approx(2 * 0.2 * 100, 1e-2)


@pytest.mark.parametrize(
    ("name", "field", "changes"),
    [("heat-3d", "u", {"pairs": 20}), ("shallow-water", "height", {"steps": 300})],
)
def test_nothing_leaks_at_the_edges(name, field, changes):
    before, after = run(name, **changes)
    assert after[field].std() < before[field].std()
    assert after[field].sum(dtype=float) == pytest.approx(before[field].sum(dtype=float), 1e-5)


def ridge(size):
    """Down the middle. At rest, it parts into two that move at the speed of waves."""
    return np.tile(np.exp(-(((np.arange(size) - size // 2) / 6) ** 2)), (size, 1)).astype("f4")


def distance_travelled(field):
    middle = len(field) // 2
    return field[middle, middle:].argmax()


def test_sound_moves_at_the_root_of_the_tension():
    _, after = run("wave", u=ridge(258), before=ridge(258), tension=0.36, pairs=50)
    assert distance_travelled(after["u"]) == pytest.approx(0.6 * 100, abs=1)


def test_sound_moves_half_a_cell_a_step_outside_the_lens():
    quiet = {"strength": 0.0, "pitch": 0.0}
    _, after = run("wave-order-8", pressure=ridge(136), before=ridge(136), pairs=40, **quiet)
    assert distance_travelled(after["pressure"]) == pytest.approx(0.5 * 80, abs=1)


def test_water_waves_move_at_the_root_of_gravity_times_depth():
    depth = np.full((160, 160), 0.625, "f4")
    _, after = run("shallow-water", height=ridge(160), depth=depth, gravity=0.4, steps=100)
    assert distance_travelled(after["height"]) == pytest.approx(0.5 * 100, abs=1)


def test_an_epidemic_spreads_and_keeps_the_population():
    before, after = run("epidemic", days=150)
    people = after["susceptible"] + after["infected"][1:-1, 1:-1] + after["recovered"]
    assert np.mean(after["recovered"] > 0.01) > 0.1
    np.testing.assert_allclose(people, before["susceptible"], rtol=0, atol=1e-5)


def test_a_glider_moves_one_cell_in_four_generations_across_the_edge():
    cells = np.zeros((96, 96), bool)
    cells[-3:, -3:] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    _, after = run("life", cells=cells, generations=8)
    np.testing.assert_array_equal(after["cells"], np.roll(cells, (2, 2), (0, 1)))


@pytest.mark.thorough
def test_the_network_learns_the_spirals():
    losses = [call("learning", defaults("learning") | {"steps": n})[1].results[1] for n in (1, 500)]
    assert losses[0] == 1
    assert losses[1] < 0.1


@pytest.mark.thorough
def test_the_heaviest_galaxy_keeps_its_stars_past_a_black_hole():
    state = {key: v[:128] if np.ndim(v) else v for key, v in defaults("galaxy").items()}
    state |= {"mass": 0.6, "down": True, "x": 0.7}
    for frame in range(900):
        state["places"], state["velocities"] = call("galaxy", state | {"frame": frame})[1].results
    radii = np.hypot(*state["places"].T)
    assert 0.1 < np.median(radii) < 1
    assert radii.max() < 5


def test_no_step_is_too_long_for_the_ink():
    tank = np.random.default_rng(0).random((288, 384, 4), "f4")
    wild = {"tank": tank, "frame": 1, "pace": 1e6, "is_down": True, "pointer_dx": 1.0}
    assert abs(call("fluid", defaults("fluid") | wild)[1].results[1]).max() <= 1.4


def test_the_wind_goes_anticlockwise_round_a_low():
    calm = {"jet": 0.0, "storms": 0.0, "is_down": True}
    _, eastward, southward = call("weather", defaults("weather") | calm)[1].results
    assert eastward[140, 192] > 1 > -1 > eastward[100, 192]
    assert southward[120, 172] > 1 > -1 > southward[120, 212]
