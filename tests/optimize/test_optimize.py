import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skhouse.optimize import (
    GeneticAlgorithm,
    LionSwarm,
    ParticleSwarm,
    Seagull,
    SpiralLionSwarm,
    minimize,
)
from skhouse.optimize._genetic import fitness_of, flip_probability, mating_order

SEARCHES = {
    "ga": GeneticAlgorithm,
    "pso": ParticleSwarm,
    "lso": LionSwarm,
    "slso": SpiralLionSwarm,
    "seagull": Seagull,
}
every_search = pytest.mark.parametrize("cls", SEARCHES.values())
every_method = pytest.mark.parametrize("method", SEARCHES)

CENTRE = np.array([(-1) ** j * (1 + j / 3) for j in range(10)])
BOX = np.array([(-5.0, 5.0)] * 10)


def sphere(x):
    return ((x - CENTRE) ** 2).sum(axis=-1)


def plateau(x):
    """The offset makes every gain look small, so that supervision restarts lions."""
    return sphere(x) + 1000


def run(search, func=sphere, rounds=None):
    """Return every population asked, of shape (rounds, population_size, n_dims)."""
    asked = []
    for _ in range(rounds or search.n_generations):
        asked.append(search.ask())
        search.tell(func(asked[-1]))
    return np.array(asked)


# The rules again, a candidate at a time and in the bounds' own units. They take the
# same random draws in the same order as the package, so whole runs must agree.

N, D, T = 21, 4, 25
LOW, HIGH = np.array([-5.0, 0, 2, -30]), np.array([5.0, 1, 9, -10])
SPAN = HIGH - LOW


def near_corner(x):
    return 1 + (((x - LOW) / SPAN - [0.98, 0.02, 0.3, 0.6]) ** 2).sum(axis=-1)


class LoopSwarm:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.x = LOW + SPAN * self.rng.random((N, D))
        self.own, self.loss = self.x.copy(), [math.inf] * N
        self.velocity = np.zeros((N, D))
        self.n_repairs = self.n_restarts = 0

    def run(self, move):
        asked = []
        for t in range(1, T + 1):
            asked.append(self.x.copy())
            for i in range(N):
                if near_corner(self.x[i]) < self.loss[i]:
                    self.own[i], self.loss[i] = self.x[i], near_corner(self.x[i])
            self.ranked = sorted(range(N), key=self.loss.__getitem__)
            self.g = self.own[self.ranked[0]].copy()
            move(t)
            for i, j in np.ndindex(N, D):
                if not LOW[j] <= self.x[i, j] <= HIGH[j]:
                    bound = LOW[j] if self.x[i, j] < LOW[j] else HIGH[j]
                    self.x[i, j] = (self.own[i, j] + bound) / 2
                    self.n_repairs += 1
        return asked

    def pso(self, t):
        u = self.rng.random((2, N, D), dtype=np.float32)
        for i in range(N):
            v = (0.9 - 0.5 * t / T) * self.velocity[i]
            v += 2 * u[0, i] * (self.own[i] - self.x[i])
            v += 2 * u[1, i] * (self.g - self.x[i])
            self.velocity[i] = np.clip(v, -0.2 * SPAN, 0.2 * SPAN)
            self.x[i] += self.velocity[i]

    def seagull(self, t, gulls=range(N)):
        u = self.rng.random(len(gulls))
        others = self.rng.integers(N, size=len(gulls))
        turns = self.rng.random((len(gulls), D), dtype=np.float32).astype(float)
        for n, i in enumerate(gulls):
            a = 2 * (1 - t / T)
            b = 2 * a**2 * u[n]
            k = 2 * np.pi * turns[n]
            p, r = self.own[i], self.own[others[n]]
            distance = abs(a * (p - r) + b * (self.g - p))
            self.x[i] = self.g + distance * np.exp(-k / (2 * np.pi)) * np.cos(k)

    def lso(self, t, cubs=None):
        king, *lionesses = self.ranked[:4]
        cubs = self.ranked[4:] if cubs is None else cubs
        shifts = self.rng.integers(1, 3, size=3)
        picks = self.rng.integers(9, size=len(cubs))
        z = iter(self.rng.standard_normal((4 + len(cubs), D), dtype=np.float32))
        self.x[king] = self.g + abs(self.own[self.ranked[1]] - self.g) * next(z)
        for n, i in enumerate(lionesses):
            mate = self.own[lionesses[(n + shifts[n]) % 3]]
            step = 0.1 * SPAN * math.exp(-30 * (t / T) ** 10)
            self.x[i] = (self.own[i] + mate) / 2 + step * next(z)
        for i, pick in zip(cubs, picks, strict=True):
            guides = self.own[lionesses[pick % 3]], self.g, LOW + HIGH - self.g
            step = 0.1 * SPAN * (1 - t / T)
            self.x[i] = (self.own[i] + guides[pick // 3]) / 2 + step * next(z)

    def slso(self, t):
        gulls = [i for i in self.ranked[4:] if self.rng.random() < 0.5]
        self.lso(t, [i for i in self.ranked[4:] if i not in gulls])
        self.seagull(t, gulls)
        best = min(self.loss)
        if t % 10 == 0 and self.checked - best < 0.1 * abs(self.checked):
            u, certain = self.rng.random((4, D)), self.rng.integers(D, size=4)
            for n, i in enumerate(self.ranked[-4:]):
                self.x[i] = self.g
                for j in range(D):
                    if j == certain[n] or u[n, j] < 1 / D:
                        self.x[i, j] = LOW[j] + SPAN[j] * self.rng.random()
                self.own[i], self.loss[i] = self.x[i], math.inf
            self.n_restarts += 1
        if t == 1 or t % 10 == 0:
            self.checked = best


def loop_ga(m):
    rng = np.random.default_rng(0)
    top, length = 2**m - 1, m * D
    genes = rng.integers(top, size=(N, D), dtype=np.min_scalar_type(top), endpoint=True)
    strings = ["".join(f"{gene:0{m}b}" for gene in row) for row in genes]
    asked, best = [], (math.inf, "")
    for t in range(1, T + 1):
        genes = [[int(s[j : j + m], 2) for j in range(0, length, m)] for s in strings]
        asked.append(LOW + np.array(genes) * SPAN / top)
        errors = near_corner(asked[-1])
        best = min([best, *zip(errors, strings, strict=True)])
        f = 1 / (errors + 1e-12)
        parents = [rng.choice(N, p=f / f.sum()) for _ in range(N)]
        children = [list(strings[i]) for i in parents]
        for i in [i for i in range(0, N - 1, 2) if rng.random() < 0.6]:
            a, b, cut = children[i], children[i + 1], rng.integers(length)
            a[cut:], b[cut:] = b[cut:], a[cut:]
        n_hits = []
        for i in parents:
            pm = 0.05 * 0.1 ** (t / T) * (f.max() - f[i]) / (f.max() - f.min())
            n_hits.append(rng.poisson(-length * math.log(1 - max(pm, 1 / length))))
        for child, n in zip(children, n_hits, strict=True):
            for place in set(rng.integers(length, size=n)):
                child[place] = "1" if child[place] == "0" else "0"
        strings = [best[1], *map("".join, children[1:])]
    return asked


def run_in_corner(cls, **options):
    bounds = np.column_stack([LOW, HIGH])
    search = cls(bounds, population_size=N, n_generations=T, random_state=0, **options)
    return run(search, near_corner)


@pytest.mark.parametrize("method", ["pso", "seagull", "lso", "slso"])
def test_swarm_matches_a_loop_over_candidates(method):
    loop = LoopSwarm()
    expected = loop.run(getattr(loop, method))
    assert loop.n_repairs
    assert loop.n_restarts or method != "slso"
    assert_allclose(run_in_corner(SEARCHES[method]), expected, atol=1e-4)


@pytest.mark.parametrize("n_bits", [5, 16, 32])
def test_ga_matches_a_loop_over_bit_strings(n_bits):
    asked = run_in_corner(GeneticAlgorithm, n_bits=n_bits)
    assert_allclose(asked, loop_ga(n_bits), rtol=0, atol=1e-12)


def test_ga_decodes_bits_to_an_even_grid_that_includes_the_bounds():
    ga = GeneticAlgorithm([(-1, 1)], population_size=500, n_bits=4, random_state=0)
    grid = np.unique(ga.ask())
    assert (len(grid), grid[0b0000], grid[0b1111]) == (16, -1, 1)
    assert grid[0b1010] == pytest.approx(1 / 3)


def test_a_parent_mates_with_the_candidate_whose_bits_differ_most():
    # The others differ from the first in 1, 3, 4 and 2 bits; 0b1000 is far in value.
    genes = np.array([[0, 0], [0b1000, 0], [0b11, 1], [0b11, 0b11], [1, 1]], np.uint8)
    assert mating_order(genes, 1).tolist() == [0, 1, 2, 3, 4]
    # Parent 1 then differs from parent 3 in 5 bits, and from parent 4 in 3.
    assert mating_order(genes, 2).tolist() == [0, 2, 1, 3, 4]
    # Parent 2 then differs from parent 1 in 4 bits, and from parent 4 in 1.
    assert mating_order(genes, 9).tolist() == [0, 3, 2, 1, 4]


def test_mutation_spares_the_fit_but_has_a_floor():
    rate = 0.05 * 0.1**0.5
    chance = flip_probability(np.array([1.0, 2, 4]), rate, 1000)
    assert_allclose(chance, [0.015811, 0.010541, 0.001], atol=1e-6)
    assert_allclose(flip_probability(np.ones(2), rate, 1000), rate)


def test_bits_flip_at_the_stated_rate():
    ga = GeneticAlgorithm(
        [(0, 1)] * 20_000,
        population_size=2,
        n_bits=1,
        crossover_rate=0,
        mutation_rate=0.3,
        mutation_decay=1,
        random_state=0,
    )
    parents, children = run(ga, lambda x: np.ones(2), rounds=2)
    flipped = (children[1] != parents).mean(axis=1).min()
    assert flipped == pytest.approx(0.3, abs=0.01)


def test_fitness_of_negative_losses_keeps_their_order():
    # Measured from the best: 0, 2 and 6. Their median is added to each.
    fitness = fitness_of(np.array([-5, -3, 1, np.inf]))
    assert_allclose(fitness, [1 / 2, 1 / 4, 1 / 8, 0], atol=1e-9)


def test_ga_never_loses_its_best_individual():
    best = sphere(run(GeneticAlgorithm(BOX, random_state=0))).min(axis=1)
    assert (np.diff(best) <= 0).all()


@pytest.mark.parametrize("offset", [0, -1000])
def test_ga_nears_a_shifted_optimum(offset):
    searches = [
        GeneticAlgorithm(BOX, population_size=50, n_generations=300, random_state=seed)
        for seed in range(10)
    ]
    for search in searches:
        run(search, lambda x: sphere(x) + offset)
    assert np.median([search.best_loss for search in searches]) < offset + 2


@pytest.mark.parametrize(
    ("method", "limit"),
    [("pso", 1e-6), ("seagull", 1e-6), ("lso", 1e-2), ("slso", 1e-6)],
)
@pytest.mark.parametrize("seed", range(3))
def test_swarm_finds_a_shifted_optimum(method, limit, seed):
    search = SEARCHES[method](BOX, n_generations=300, random_state=seed)
    run(search)
    assert sphere(search.best_position) == search.best_loss < limit


@every_search
def test_moving_the_problem_moves_the_search(cls):
    here = run(cls(BOX, n_generations=20, random_state=0))
    there = cls(BOX + 100, n_generations=20, random_state=0)
    assert_allclose(run(there, lambda x: sphere(x - 100)) - 100, here, atol=1e-8)


@every_search
def test_candidates_stay_in_bounds_that_the_optimum_lies_beyond(cls):
    low, high = np.array([(-0.1, 0.3), (1e-3, 1e9), (7, 7), (-3, 0.1)]).T
    search = cls(np.column_stack([low, high]), random_state=0)
    asked = run(search, lambda x: x @ [-1, 1e-9, 1, -1], rounds=150)
    assert ((low <= asked) & (asked <= high)).all()


@every_search
def test_losses_past_loss_to_beat_have_no_effect(cls):
    search = cls(BOX, random_state=0)

    def abandoned(x):
        return np.minimum(plateau(x), search.loss_to_beat)

    assert_array_equal(run(search, abandoned), run(cls(BOX, random_state=0), plateau))


def test_loss_to_beat_is_the_personal_best_or_infinite_after_a_restart():
    pride = SpiralLionSwarm(BOX, random_state=0)
    own_best = plateau(run(pride, plateau, rounds=10)).min(axis=0)
    pride.ask()
    own_best[own_best.argsort()[-10:]] = np.inf
    assert_array_equal(pride.loss_to_beat, own_best)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        *[(cls, "n_generations", 40) for cls in SEARCHES.values()],
        *[(cls, "population_size", 7) for cls in SEARCHES.values()],
        (GeneticAlgorithm, "n_bits", 12),
        (GeneticAlgorithm, "crossover_rate", 0.06),
        (GeneticAlgorithm, "n_mate_candidates", 4),
        (GeneticAlgorithm, "mutation_rate", 0.2),
        (GeneticAlgorithm, "mutation_decay", 0.9),
        (ParticleSwarm, "inertia", (0.7, 0.4)),
        (ParticleSwarm, "inertia", (0.9, 0.7)),
        (ParticleSwarm, "acceleration", 1.5),
        (LionSwarm, "adult_fraction", 1.0),
        (SpiralLionSwarm, "adult_fraction", 1.0),
        (SpiralLionSwarm, "supervision_threshold", 0),
    ],
)
def test_every_parameter_changes_the_search(cls, name, value):
    default = run(cls(BOX, random_state=0), plateau, rounds=30)
    changed = run(cls(BOX, random_state=0, **{name: value}), plateau, rounds=30)
    assert not np.array_equal(default, changed)


@every_search
@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_seed_fixes_the_search(cls, make):
    a, b, c = (run(cls(BOX, random_state=make(seed)), rounds=3) for seed in (0, 0, 1))
    assert_array_equal(a, b)
    assert not np.array_equal(a, c)


@every_search
def test_unseeded_search_leaves_global_state_alone(cls):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    run(cls(BOX), rounds=3)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@every_search
def test_search_keeps_improving_past_its_planned_end(cls):
    losses = sphere(run(cls(BOX, n_generations=5, random_state=0), rounds=60))
    assert losses[10:].min() < losses[:10].min()


@every_search
def test_smallest_search_runs(cls):
    search = cls([(0, 1)], population_size=3, n_generations=1, random_state=0)
    asked = run(search, lambda x: x[:, 0], rounds=25)
    assert search.best_loss == asked.min()


@every_search
def test_ask_repeats_itself_and_shares_no_memory(cls):
    expected = run(cls(BOX, random_state=0), rounds=3)
    search = cls(BOX, random_state=0)
    for population in expected:
        search.ask()[:] = 0
        search.loss_to_beat[:] = 0
        assert_array_equal(search.ask(), population)
        search.tell(sphere(population))
        search.best_position[:] = 0


def test_misuse_of_ask_and_tell_is_explained():
    search = Seagull(BOX)
    with pytest.raises(RuntimeError, match="before the first tell"):
        _ = search.best_position
    with pytest.raises(RuntimeError, match="must follow an ask"):
        search.tell(np.zeros(50))
    search.ask()
    with pytest.raises(ValueError, match=r"got shape \(50, 1\)"):
        search.tell(np.zeros((50, 1)))


@every_method
def test_minimize_reports_the_ask_tell_run(method):
    options = {"population_size": 8, "n_generations": 12, "random_state": 0}
    losses = sphere(run(SEARCHES[method](BOX, **options)))
    for vectorized in (False, True):
        result = minimize(sphere, BOX, method, vectorized=vectorized, **options)
        assert_allclose(result.loss_curve, np.minimum.accumulate(losses.min(axis=1)))
        assert sphere(result.x) == result.fun == result.loss_curve[-1]
        assert (result.nit, result.nfev, result.success) == (12, 96, True)


@every_method
@pytest.mark.parametrize("unusable", [np.nan, np.inf, 1.7e308])
def test_minimize_avoids_unusable_points(method, unusable):
    def func(x):
        return unusable if x[0] < 2 else (x[0] - 3) ** 2 - 7

    result = minimize(func, [(-5, 5)], method, n_generations=30, random_state=0)
    assert result.x == pytest.approx([3], abs=0.05)


@every_method
@pytest.mark.parametrize(
    ("loss", "fun"), [(np.nan, np.inf), (-np.inf, -np.inf), (0, 0), (-1, -1)]
)
def test_minimize_survives_a_constant_function(method, loss, fun):
    result = minimize(lambda x: loss, BOX, method, n_generations=12, random_state=0)
    assert (result.fun, result.success) == (fun, fun != np.inf)
    assert (abs(result.x) <= 5).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": (0, 1)}, "pair of numbers per dimension"),
        ({"bounds": [(0, 1), (0,)]}, "pair of numbers per dimension"),
        ({"bounds": np.empty((0, 2))}, "pair of numbers per dimension"),
        ({"bounds": [(0, 1), (2, 1)]}, r"dimension 1 has \(2, 1\)"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [(0, None)]}, "finite"),
        ({"method": "wolf"}, "'method'"),
        ({"population_size": 10**12}, "exceeds the limit"),
        ({"population_size": 2, "method": "lso"}, "'population_size'"),
        ({"n_generations": 0}, "'n_generations'"),
        ({"random_state": "0"}, "'random_state'"),
        ({"method": "ga", "n_bits": 33}, "'n_bits'"),
        ({"method": "ga", "crossover_rate": 6}, "'crossover_rate'"),
        ({"method": "pso", "inertia": (0.9, np.nan)}, "inertia"),
        ({"method": "pso", "n_bits": 8}, "n_bits"),
        ({"func": lambda x: None}, "real numbers"),
        ({"func": lambda x: x}, "one loss per candidate"),
        ({"func": np.sum, "vectorized": True}, "one loss per candidate"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        minimize(**{"func": sphere, "bounds": BOX, **arguments})


def test_more_flips_than_fit_in_memory_are_refused():
    with pytest.raises(ValueError, match="limit of 100,000,000 flips"):
        GeneticAlgorithm([(0, 1)] * 1000, population_size=10**5, mutation_rate=1)
