# @package _global_
# The settings of SongW-SW/X-FNC.
about:
  title: X-FNC

method:
  name: x_fnc
  _target_: fsl.methods.XFnc
  hidden: 64  # chosen on validation classes; the original code uses 16
  pseudo_labels: 10
  sharpness: 200.0
  inner_steps: 20
  inner_lr: 0.1  # With the quick budget's 0.3, the loss on coauthor_cs diverges within 700 steps.
  length: 4.0  # our addition; null gives the original behaviour

task:
  per_step: 1

optimizer:
  lr: 0.005
  weight_decay: 0.0005

patience: 10

trainer:
  max_steps: 5000
  val_check_interval: 100

quick:
  method:
    inner_lr: 0.3 # chosen by +table=smile_tuning
  trainer:
    max_steps: 60
    val_check_interval: 30
