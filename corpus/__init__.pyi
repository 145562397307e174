from .generators.base import FittedGenerator as FittedGenerator
from .generators.base import Generator as Generator
from .generators.registry import AutoGenerator as AutoGenerator
from .generators.registry import register_generator as register_generator
from .reading import read_series as read_series
from .series import Batch as Batch
from .series import Panel as Panel
from .series import Series as Series
