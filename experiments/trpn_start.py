"""What slows the start of TRPN's end-to-end training, one change at a time: python -m experiments.trpn_start."""

from experiments.benchmarks.timing import real_run
from experiments.reference import markdown

# Small images keep each run to minutes. The crop's padding shrinks with them.
SHORT = ("+exp=trpn_mini", "data.size=20", "augment.crop=1", "trainer.max_steps=800", "trainer.val_check_interval=800")
VALIDATION_ONLY = ("task.val_episodes=2000", "task.test_episodes=null")
CHANGES = {
    "Random initial weights": ["method.init=random"],
    "Strong dropout": ["backbone.dropout=0.4,0.5"],
    "Strong colour jitter": ["augment.jitter=0.4"],
}


def row(name: str, settings: list[str]) -> list[str]:
    scores = real_run(*SHORT, *VALIDATION_ONLY, *settings)["val"]
    accuracy = f"{100 * scores['accuracy']:.1f} ± {100 * scores['accuracy_ci95']:.1f}"
    return [name, " ".join(f"`{each}`" for each in settings), accuracy]


def main() -> None:
    together = [each for settings in CHANGES.values() for each in settings]
    rows = [row(name, settings) for name, settings in [("None", []), *CHANGES.items(), ("All three", together)]]
    print(markdown.table(["Change to the recipe", "Settings", "Validation accuracy, %"], rows))


if __name__ == "__main__":
    main()
