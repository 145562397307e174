"""FSDP: each rank holds a slice of the weights and of the optimisers' state.

Accelerate shards on GPUs alone, so the network is sharded here, by one path that CPU ranks can test.
"""

import torch
from accelerate.utils import parse_flag_from_env
from torch import Tensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor

from tsfoundry.hub.progress import log
from tsfoundry.hub.randomness import seeded

from ..forecaster.model import Forecaster


def shard_if_launched_so(model: Forecaster) -> None:
    if parse_flag_from_env("ACCELERATE_USE_FSDP") and torch.distributed.is_initialized():
        mesh = init_device_mesh(model.device.type, (torch.distributed.get_world_size(),))
        for module in (*model.network.blocks, model.network):
            fully_shard(module, mesh=mesh)
        log.info("FSDP: the weights are sharded over %d ranks", mesh.size())


def is_sharded(model: Forecaster) -> bool:
    return isinstance(model.network, FSDPModule)


def whole(tensor: Tensor) -> Tensor:
    """Every rank must make this call."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def sliced_like(tensor: Tensor, other: Tensor) -> Tensor:
    """This rank's slice of a whole tensor, if `other` is sliced and as large."""
    if isinstance(other, DTensor) and tensor.shape == other.shape:
        return distribute_tensor(tensor, other.device_mesh, other.placements, src_data_rank=None)
    return tensor


def whole_model(model: Forecaster) -> Forecaster:
    """A model that one rank can use alone. Every rank must make this call."""
    if not is_sharded(model):
        return model
    with seeded(0):
        copy = Forecaster(model.config)
    copy.load_state_dict({name: whole(tensor) for name, tensor in model.state_dict().items()})
    copy.provenance = model.provenance
    torch.nn.Module.to(copy, model.device)
    return copy
