# @package _global_
# The settings of SongW-SW/COSMIC. Each step has two tasks, and the second only supplies samples to mix with.
about:
  title: COSMIC

method:
  name: cosmic
  _target_: fsl.methods.Cosmic
  hidden: 1024
  subgraph_size: 20
  temperature: 0.07

task:
  per_step: 2

optimizer:
  lr: 0.001
  weight_decay: 0.0

patience: 10

trainer:
  max_steps: 10000
  val_check_interval: 10

quick:
  method:
    hidden: 256
  trainer:
    max_steps: 60
    val_check_interval: 20
