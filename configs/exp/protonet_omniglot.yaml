# @package _global_
# Ours: a short schedule. As in Snell et al., training episodes have more classes than test ones.
defaults:
  - override /data: omniglot
  - override /method: image/protonet

task:
  query: 5
  train_way: 40
  train_query: 2
  per_step: 1
  val_episodes: 200
  test_episodes: 1000

augment: # A mirrored character is another character.
  crop: 0
  flip: false
  jitter: 0.0

optimizer:
  lr: 0.003
  schedule: one_cycle

trainer:
  max_steps: 1600
  val_check_interval: 400
