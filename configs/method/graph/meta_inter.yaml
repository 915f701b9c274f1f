# @package _global_
# We found no code for this method, so these settings are ours and are unconfirmed.
about:
  title: Meta-Inter

method:
  name: meta_inter
  _target_: fsl.methods.MetaInter
  hidden: 16
  dropout: 0.1
  outer_every: 10
  outer_tasks: 4
  outer_lr: 0.0001
  neumann_steps: 5

optimizer:
  lr: 0.015 # chosen by +table=smile_tuning
  weight_decay: 0.0009

patience: 10

trainer:
  max_steps: 1600
  val_check_interval: 50

quick:
  trainer:
    max_steps: 100
    val_check_interval: 25
