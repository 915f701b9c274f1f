# @package _global_
# The same head as for images, on an SGC encoder. The schedule is ours, and is not tuned.
about:
  title: GNN
  preset: true
  usual_data: image

method:
  name: gnn
  _target_: fsl.methods.Gnn
  width: 96
  layers: 2
  transductive: false

task:
  train_query: 1
  train_queries: independent

optimizer:
  lr: 0.003
  weight_decay: 0.0005

trainer:
  max_steps: 400
  val_check_interval: 100

quick:
  trainer:
    max_steps: 100
    val_check_interval: 50
