"""python -m experiments.benchmarks [smile] [trpn] [protonet] [heads] [tables] [predict] [release] [table2]

It needs the three stand-in graphs and miniImageNet's class folders in FSL_DATA_DIR, and an idle machine.
It prints Markdown.
"""

import sys
import warnings

import fsl  # noqa: F401  It asks for huge pages, which must precede PyTorch's first allocation.

# isort: split
import torch

from experiments.benchmarks import heads, predict, protonet, release, smile, table2, tables, trpn
from fsl.app import cli
from fsl.app.runs.ranks import device_name

PARTS = {"smile": smile.ratios, "trpn": trpn.ratios, "protonet": protonet.ratios, "tables": tables.ratios}
PARTS |= {"heads": heads.ratios, "predict": predict.ratios, "release": release.ratios, "table2": table2.ratios}

if __name__ == "__main__":
    if not set(chosen := sys.argv[1:] or PARTS) <= set(PARTS):
        sys.exit(__doc__)
    cli.hush_libraries()
    warnings.filterwarnings("ignore", "Sparse")
    cpu = device_name(torch.device("cpu")) + " and AMX" * bool(torch.cpu.get_capabilities().get("amx_bf16"))
    print(f"{cpu}, {torch.get_num_threads()} thread(s), PyTorch {torch.__version__}.\n")
    print("| Work | Baseline | Ours, s | Baseline, s | Ratio | Over the rounds |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    for name in chosen:
        for ratio in PARTS[name]():
            print(ratio.line(), flush=True)
