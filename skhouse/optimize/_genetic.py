"""Binary-coded genetic algorithm with adaptive mutation.

A gene is an integer a of `n_bits` bits, which decodes to ``a / (2**n_bits - 1)``. An
individual is one gene per dimension, L bits in all, and has fitness ``F = 1 / loss``.
Each generation applies:

1. Roulette-wheel selection: parents are drawn with probability ``F / sum(F)``.
2. One-point crossover of pairs, with probability `crossover_rate`. Of the next
   `n_mate_candidates` parents, each takes the one with the largest gene difference,
   ``sum(|a_i - b_i|)`` over their bits, which is the Hamming distance.
3. Bit-flip mutation, with a probability per bit that depends on the parent's F:

       rate = mutation_rate * mutation_decay**(t/T)
       p = min(max(rate * (Fmax - F) / (Fmax - Fmin), 1 / L), 0.5)

4. Elitism: the best individual so far replaces the first child.

The algorithm follows Sun (2019), doi:10.5334/dsj-2019-036, and the fitness ratio
follows Srinivas and Patnaik (1994), doi:10.1109/21.286385. The exact form of the four
steps is this package's choice.
"""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from skhouse._utils import COUNT, Interval, validate_params
from skhouse.optimize._base import (
    MAX_VALUES,
    SEARCH_CONSTRAINTS,
    Search,
    Seed,
    document_search,
)

MAX_LOSS = 1e300  # Infinite losses are clipped to this, so that sums stay finite.
FITNESS_EPSILON = 1e-12  # Added to the loss, so that a loss of 0 has a finite fitness.
MAX_FLIP_PROBABILITY = 0.5  # At one half, a child's bits are already fully random.


def fitness_of(losses: np.ndarray) -> np.ndarray:
    """Return the fitness 1 / loss, extended to negative and infinite losses."""
    errors = losses.clip(-MAX_LOSS, MAX_LOSS)
    if errors.min() < 0:
        is_finite = errors < MAX_LOSS
        errors -= errors.min()
        # Makes the best twice as fit as the median, for any offset and unit of loss.
        errors += np.median(errors[is_finite])
    return 1 / (errors + FITNESS_EPSILON)


def flip_probability(fitness: np.ndarray, rate: float, length: int) -> np.ndarray:
    """Return each individual's flip probability per bit: `rate` for the least fit."""
    gap = fitness.max() - fitness
    ratio = gap / gap.max() if gap.any() else np.ones_like(gap)
    # Without the floor of one expected flip, the fittest would never mutate.
    return np.minimum(np.maximum(rate * ratio, 1 / length), MAX_FLIP_PROBABILITY)


def mating_order(genes: np.ndarray, n_candidates: int) -> np.ndarray:
    """Return an order of the parents in which each pair is of mates that differ."""
    order = np.arange(len(genes))
    for place in range(1, len(genes) - 1, 2):
        candidates = genes[order[place : place + n_candidates]]
        difference = np.bitwise_count(candidates ^ genes[order[place - 1]]).sum(axis=1)
        mate = place + difference.argmax()
        order[place], order[mate] = order[mate], order[place]
    return order


@document_search
class GeneticAlgorithm(Search):
    """Binary genetic algorithm with adaptive mutation, after Sun (2019).

    Mutation fades over the run and spares fit individuals. Its exact formula,
    roulette selection, one-point crossover and elitism are this package's choices,
    where the paper is illegible or silent.

    Parameters
    ----------
    {bounds}
    population_size : int, default=60
        Number of individuals.
    {run}
    n_bits : int, default=16
        Bits per dimension, at most 32. They give ``2**n_bits`` evenly spaced values.
    crossover_rate : float, default=0.6
        Chance that a pair of parents swap the tails of their bit strings.
    n_mate_candidates : int, default=1
        Of this many other parents, each mates with the one whose bits differ most from
        its own. 1 pairs them at random.
    mutation_rate : float, default=0.05
        Chance that a bit of the least fit parent flips, at the start of the run.
    mutation_decay : float, default=0.1
        Share of `mutation_rate` that is left at the end of the run.

    Examples
    --------
    >>> ga = GeneticAlgorithm([(0, 15), (0, 15)], n_bits=4, random_state=0)
    >>> for _ in range(30):
    ...     ga.tell(((ga.ask() - [3, 12]) ** 2).sum(axis=1))
    >>> ga.best_position
    array([ 3., 12.])
    """

    @validate_params(
        {
            **SEARCH_CONSTRAINTS,
            "n_bits": [Interval(Integral, 1, 32, closed="both")],
            "crossover_rate": [Interval(Real, 0, 1, closed="both")],
            "n_mate_candidates": [COUNT],
            "mutation_rate": [Interval(Real, 0, 1, closed="both")],
            "mutation_decay": [Interval(Real, 0, 1, closed="both")],
        },
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        bounds: ArrayLike,
        *,
        population_size: int = 60,
        n_generations: int = 30,
        random_state: Seed = None,
        n_bits: int = 16,
        crossover_rate: float = 0.6,
        n_mate_candidates: int = 1,
        mutation_rate: float = 0.05,
        mutation_decay: float = 0.1,
    ) -> None:
        self.n_bits = int(n_bits)
        self.crossover_rate = crossover_rate
        self.n_mate_candidates = int(n_mate_candidates)
        self.mutation_rate = mutation_rate
        self.mutation_decay = mutation_decay
        self._all_ones = 2**self.n_bits - 1
        super().__init__(bounds, population_size, n_generations, random_state)

    def _start(self) -> np.ndarray:
        n_bits = self.population_size * self.n_dims * self.n_bits
        if n_bits * min(self.mutation_rate, MAX_FLIP_PROBABILITY) > MAX_VALUES:
            raise ValueError(
                f"mutation_rate={self.mutation_rate} on {n_bits:,} bits exceeds the "
                f"limit of {MAX_VALUES:,} flips. Lower it, n_bits or population_size."
            )
        self._genes: np.ndarray = self._rng.integers(
            self._all_ones,
            size=(self.population_size, self.n_dims),
            dtype=np.min_scalar_type(self._all_ones),
            endpoint=True,
        )
        return self._genes / self._all_ones

    def _learn(self, losses: np.ndarray) -> None:
        self._fitness = fitness_of(losses)

    def _propose(self) -> np.ndarray:
        cumulative_fitness = self._fitness.cumsum()
        draws = self._rng.random(self.population_size) * cumulative_fitness[-1]
        parents = cumulative_fitness[:-1].searchsorted(draws, side="right")
        if self.n_mate_candidates > 1:
            order = mating_order(self._genes[parents], self.n_mate_candidates)
            parents = parents[order]
        self._genes = self._genes[parents]
        self._cross()
        self._mutate(parents)
        self._genes[0] = np.rint(self._best * self._all_ones)
        return self._genes / self._all_ones

    def _cross(self) -> None:
        """Apply one-point crossover: consecutive pairs swap all bits after a cut."""
        crosses = self._rng.random(self.population_size // 2) < self.crossover_rate
        first = 2 * np.flatnonzero(crosses)
        cuts = self._rng.integers(self.n_dims * self.n_bits, size=len(first))
        gene, n_kept = np.divmod(cuts, self.n_bits)
        swap_mask = self._genes[first] ^ self._genes[first + 1]
        swap_mask *= np.arange(self.n_dims) >= gene[:, None]
        tail_mask = (self._all_ones >> n_kept).astype(swap_mask.dtype)
        swap_mask[np.arange(len(first)), gene] &= tail_mask
        self._genes[first] ^= swap_mask
        self._genes[first + 1] ^= swap_mask

    def _mutate(self, parents: np.ndarray) -> None:
        """Flip each bit independently, drawing only the positions that flip."""
        length = self.n_dims * self.n_bits
        rate = self.mutation_rate * self.mutation_decay**self._progress
        probability = flip_probability(self._fitness, rate, length)[parents]
        # Each bit is drawn Poisson(-ln(1 - p)) times, so at least once with
        # probability p. A bit that is drawn several times still flips once.
        n_hits = self._rng.poisson(-length * np.log1p(-probability))
        hits = self._rng.integers(length, size=n_hits.sum())
        gene = hits // self.n_bits
        offset = hits - gene * self.n_bits  # From the left, as in crossover.
        bit = (2 ** (self.n_bits - 1) >> offset).astype(self._genes.dtype)
        gene += np.arange(0, self._genes.size, self.n_dims).repeat(n_hits)
        flips = np.zeros_like(self._genes)
        np.bitwise_or.at(flips.reshape(-1), gene, bit)
        self._genes ^= flips
