# @package _global_
# Ours: a narrow head on a short schedule, for a frozen backbone.
defaults:
  - /method/image/trpn@_global_

about:
  preset: true

method:
  phi_hidden: [128, 32]
  scorer_hidden: [256, 64]
  init: random # The authors' start. Ours is for a backbone that trains with the head.

optimizer:
  name: adamw
  lr: 0.002
  weight_decay: 0.3
  schedule: one_cycle

trainer:
  max_steps: 5000
  val_check_interval: 1000

quick:
  trainer:
    max_steps: 400
    val_check_interval: 200
