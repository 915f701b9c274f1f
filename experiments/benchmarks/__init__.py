"""Speed as ratios against plain baselines, measured in turns within one run."""
