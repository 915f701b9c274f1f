# @package _global_
# The settings of ChengtaiCao/Meta-GNN.
about:
  title: Meta-GNN

method:
  name: meta_gnn
  _target_: fsl.methods.MetaGnn
  hidden: 16
  inner_steps: 10
  inner_lr: 0.5  # ties with 1.5 in +table=smile_tuning
  length: 4.0  # our addition; null gives the original behaviour

task:
  per_step: 5

optimizer:
  lr: 0.003
  weight_decay: 0.0

patience: 10

trainer:
  max_steps: 10000
  val_check_interval: 100

quick:
  trainer:
    max_steps: 300
    val_check_interval: 50
