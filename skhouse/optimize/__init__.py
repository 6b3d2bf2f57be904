"""Population searches over vectors, driven by ask and tell or by `minimize`."""

from skhouse.optimize._base import MAX_VALUES as MAX_VALUES
from skhouse.optimize._base import Search as Search
from skhouse.optimize._genetic import GeneticAlgorithm
from skhouse.optimize._lion import MIN_ADULTS as MIN_ADULTS
from skhouse.optimize._lion import LionSwarm
from skhouse.optimize._minimize import minimize
from skhouse.optimize._particle import ParticleSwarm
from skhouse.optimize._seagull import Seagull
from skhouse.optimize._spiral_lion import SpiralLionSwarm

# The other names above serve the rest of the package, and are not public.
__all__ = [
    "GeneticAlgorithm",
    "LionSwarm",
    "ParticleSwarm",
    "Seagull",
    "SpiralLionSwarm",
    "minimize",
]
