# @package _global_
# The network of vgsatorras/few-shot-gnn, on EGNN's backbone and TRPN's schedule.
defaults:
  - /backbone: conv4

about:
  title: GNN

method:
  name: gnn
  _target_: fsl.methods.Gnn
  width: 96
  layers: 2
  transductive: false

optimizer:
  lr: 0.001
  weight_decay: 1.0e-6
  schedule: halve
  halve_every: 15000

trainer:
  max_steps: 100000

quick:
  method:
    width: 16
    layers: 1
  task:
    per_step: 4
  optimizer:
    lr: 0.01
    schedule: one_cycle
  trainer:
    max_steps: 400
    val_check_interval: 200
