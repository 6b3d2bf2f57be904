"""Small dense networks, started at random or by a population search."""

from skhouse.shallow._bp import BPRegressor
from skhouse.shallow._ga_bp import GABPRegressor
from skhouse.shallow._lion_bp import LionSwarmBPRegressor
from skhouse.shallow._pso_bp import PSOBPRegressor
from skhouse.shallow._seagull_bp import SeagullBPRegressor

__all__ = [
    "BPRegressor",
    "GABPRegressor",
    "LionSwarmBPRegressor",
    "PSOBPRegressor",
    "SeagullBPRegressor",
]
