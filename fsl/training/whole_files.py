"""Write checkpoints atomically."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from fsl.files import replacing


class WholeFiles(TorchCheckpointIO):
    """A Trainer plugin that writes checkpoints atomically, so that an interrupted save never leaves a partial file.

    Lightning's own save is atomic only on some file systems, and can swallow errors.
    """

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if storage_options is not None or "://" in str(path):
            raise ValueError(f"WholeFiles writes local files, with no storage_options. It cannot write {path}.")
        with replacing(Path(path)) as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # PyTorch wraps a failed write.
                raise OSError(str(error.__context__ or error)) from error
            self.before_replacing(Path(path))

    def before_replacing(self, path: Path) -> None:
        """A hook that runs after the new file is written and before it replaces the old one."""
