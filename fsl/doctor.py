"""Check that fsl works on this machine, and print the details for a bug report.

  python -m fsl.doctor

It trains SMILE and TRPN for a few steps on generated data, on each device and on all the GPUs together, and compares
the results with the CPU's. The exit code is 1 if any check differs or fails.
"""

from typing import Any

from fsl.app import cli
from fsl.app.settings.keys import validate
from fsl.arguments import Record


def _job(settings: dict[str, Any]) -> int:
    validate(Record, settings)
    from fsl.app import doctor

    print("```", *doctor.describe(), sep="\n", flush=True)
    failures = 0
    for good, line in doctor.examine():
        print(line, flush=True)
        failures += not good
    print(f"{failures} check(s) failed." if failures else "All checks passed.", "```", sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    cli.main(_job, dict, __doc__, Record)
