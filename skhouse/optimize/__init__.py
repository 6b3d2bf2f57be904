"""Population searches over vectors, driven by ask and tell or by `minimize`."""

from skhouse.optimize._genetic import GeneticAlgorithm
from skhouse.optimize._lion import LionSwarm
from skhouse.optimize._minimize import minimize
from skhouse.optimize._particle import ParticleSwarm
from skhouse.optimize._seagull import Seagull
from skhouse.optimize._spiral_lion import SpiralLionSwarm

__all__ = [
    "GeneticAlgorithm",
    "LionSwarm",
    "ParticleSwarm",
    "Seagull",
    "SpiralLionSwarm",
    "minimize",
]
