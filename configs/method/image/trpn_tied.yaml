# @package _global_
# Ours: TRPN with weights shared among the queries' slots, for a frozen backbone.
defaults:
  - /method/image/trpn@_global_

about:
  title: TRPN, tied head
  ours: true
  preset: true

method:
  tied: true
  phi_hidden: [16, 8]
  scorer_hidden: [32, 32]
  refinements: 4

optimizer:
  name: adamw
  lr: 0.01
  weight_decay: 0.01
  schedule: one_cycle

trainer:
  max_steps: 3000
  val_check_interval: 1500

quick:
  trainer:
    max_steps: 400
    val_check_interval: 200
