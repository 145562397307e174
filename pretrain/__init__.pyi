from .chain import run_chain as run_chain
from .evaluation.scoring import evaluate_models as evaluate_models
from .evaluation.summary import summarise as summarise
from .forecaster.config import ForecasterConfig as ForecasterConfig
from .forecaster.model import Forecaster as Forecaster
from .training.loop import train_forecaster as train_forecaster
from .training.settings import Training as Training
from .transfer import Transfer as Transfer
