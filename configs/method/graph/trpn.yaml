# @package _global_
# The same head as for images, on an SGC encoder. The schedule is ours, and is not tuned.
about:
  title: TRPN
  preset: true
  usual_data: image

method:
  name: trpn
  _target_: fsl.methods.Trpn
  transductive: true
  adjacency: normalised
  relational_nodes: true
  pseudo_nodes: true
  uniqueness: true
  phi_hidden: [640, 320]
  scorer_hidden: [320, 160]
  phi_loss: 1.0
  phi_pairs: all
  tied: false
  refinements: 0
  init: random # The authors' start. Ours has been validated on images only.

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
