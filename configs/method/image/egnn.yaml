# @package _global_
# The network of khy0809/fewshot-egnn, on its own backbone and TRPN's schedule.
defaults:
  - /backbone: conv4

about:
  title: EGNN

method:
  name: egnn
  _target_: fsl.methods.Egnn
  width: 96
  layers: 3

optimizer:
  lr: 0.001
  weight_decay: 1.0e-6
  schedule: halve
  halve_every: 15000

trainer:
  max_steps: 100000

quick:
  method:
    width: 32
    layers: 2
  task:
    per_step: 8
  optimizer:
    lr: 0.01
    schedule: one_cycle
  trainer:
    max_steps: 400
    val_check_interval: 200
