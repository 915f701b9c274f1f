# @package _global_
# The ogbn-arxiv settings of mims-harvard/G-Meta. budget=quick uses the default widths of its script.
about:
  title: G-Meta

method:
  name: g_meta
  _target_: fsl.methods.GMeta
  hidden: 256
  inner_lr: 0.05 # chosen by +table=smile_tuning, in place of 0.01
  inner_steps: 10
  test_steps: 20
  subgraph_size: 1000

task:
  per_step: 32

optimizer:
  lr: 0.001
  weight_decay: 0.0

patience: 3

trainer:
  max_steps: 3100
  val_check_interval: 310

quick:
  task:
    per_step: 4
  method:
    hidden: 64
    inner_steps: 5
    test_steps: 10
  trainer:
    max_steps: 30
    val_check_interval: 15
