# @package _global_
# smile_plus without training, which shows how much its features alone achieve. It is not a preset, so that methods=all
# includes both.
defaults:
  - /method/graph/smile_plus@_global_

about:
  title: SMILE+, untrained

method:
  name: smile_plus_untrained

trainer:
  max_steps: 0

quick:
  trainer:
    max_steps: 0
