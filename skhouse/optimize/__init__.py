"""Population searches over vectors, driven by ask and tell or by `minimize`."""

from ._genetic import GeneticAlgorithm
from ._lion import LionSwarm
from ._minimize import minimize
from ._particle import ParticleSwarm
from ._seagull import Seagull
from ._spiral_lion import SpiralLionSwarm

__all__ = [
    "GeneticAlgorithm",
    "LionSwarm",
    "ParticleSwarm",
    "Seagull",
    "SpiralLionSwarm",
    "minimize",
]
