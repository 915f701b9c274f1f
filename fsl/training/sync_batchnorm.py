"""Synchronise batch norm across GPUs, for the layers that are being trained."""

from lightning.pytorch.plugins import TorchSyncBatchNorm
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm


class SyncTrainedBatchNorm(TorchSyncBatchNorm):
    """A Trainer plugin that synchronises only the batch-norm layers that are in training mode.

    Lightning's own plugin converts every layer, and later reverts each to a plain one in training mode. That corrupts a
    frozen backbone, and drops the activation that timm's batch-norm layers include.
    """

    def __init__(self) -> None:
        self._originals: list[tuple[nn.Module, str, nn.Module]] = []

    def apply(self, model: nn.Module) -> nn.Module:
        from timm.layers import convert_sync_batchnorm

        for parent in list(model.modules()):
            for name, layer in list(parent.named_children()):
                if isinstance(layer, _BatchNorm) and layer.training:
                    self._originals.append((parent, name, layer))
                    parent.add_module(name, convert_sync_batchnorm(layer))
        return model

    def revert(self, model: nn.Module) -> nn.Module:
        while self._originals:
            parent, name, layer = self._originals.pop()
            synced = parent.get_submodule(name)
            layer.load_state_dict(synced.state_dict(keep_vars=True), assign=True)
            parent.add_module(name, layer.train(synced.training))
        return model
