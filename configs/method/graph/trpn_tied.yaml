# @package _global_
# Our tied head on an SGC encoder. The schedule is not tuned.
defaults:
  - /method/graph/trpn@_global_

about:
  title: TRPN, tied head
  ours: true

method:
  tied: true
  phi_hidden: [16, 8]
  scorer_hidden: [32, 32]

task:
  train_query: null
  per_step: 1

optimizer:
  lr: 0.01
