"""The encoder of saved features."""

from pydantic import PositiveInt
from torch import Tensor, nn

from fsl.arguments import checked
from fsl.errors import FslError


class Vectors(nn.Module):
    """The identity encoder, for saved features. A head treats it as a frozen backbone: see `FrozenEncoder`.

    Args:
        dim: the width of the features, as in `FeatureDataModule.dim`.
    """

    @checked
    def __init__(self, dim: PositiveInt) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, items: Tensor) -> Tensor:
        if items.shape[1:] != (self.dim,):
            raise FslError(
                f"Vectors({self.dim}) got items of the shape {tuple(items.shape[1:])}. Set dim to their width."
            )
        return items
