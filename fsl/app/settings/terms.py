"""Map the library's argument names to command keys, so that a message names what the user typed."""

from fsl.app.settings.keys import keys_of
from fsl.app.settings.schema import RunConfig

# Most arguments are named like their key, without the section.
KEYS = {key.partition(".")[2]: key for key in keys_of(RunConfig) if key.startswith(("task.", "data.", "trainer."))}
KEYS |= {key.rpartition(".")[2]: key for key in KEYS.values() if key.startswith("data.columns.")}
KEYS |= {
    "columns": "data.columns.*",
    "model": "backbone.model",
    "text_encoder": "data.text_encoder",
    "encoder": "backbone= or data.text_encoder",
    "device": "trainer.accelerator",
    "Diffusion": "method=diffusion",
    "the optimizer's lr": "optimizer.lr",
}
