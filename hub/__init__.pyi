from .config import HubConfig as HubConfig
from .errors import InputError as InputError
from .model import HubModel as HubModel
from .provenance import Provenance as Provenance
