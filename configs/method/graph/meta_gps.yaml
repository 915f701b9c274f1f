# @package _global_
# The settings of KEAML-JLU/Meta-GPS, in its 2023 form.
about:
  title: Meta-GPS

method:
  name: meta_gps
  _target_: fsl.methods.MetaGps
  hidden: 16
  inner_lr: 0.5
  inner_steps: 5
  test_steps: 10
  penalty: 0.0001
  identity_start: true  # our addition; false gives the original behaviour

task:
  per_step: 10

optimizer:
  lr: 0.003
  weight_decay: 0.0

patience: 10

trainer:
  max_steps: 4000
  val_check_interval: 100

quick:
  trainer:
    max_steps: 300
    val_check_interval: 50
