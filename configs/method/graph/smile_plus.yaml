# @package _global_
# Our own method. Its settings were chosen on validation classes, and are the same for every graph.
about:
  title: SMILE+
  ours: true

method:
  name: smile_plus
  _target_: fsl.methods.SmilePlus
  width: 192
  degree: true
  within_ratio: 1.0
  across_ratio: 1.0
  concentration: 0.5

optimizer:
  lr: 0.02 # chosen by +table=smile_tuning
  weight_decay: 0.0

trainer:
  max_steps: 400
  val_check_interval: 25

quick:
  trainer:
    max_steps: 100
