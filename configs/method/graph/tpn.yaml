# @package _global_
# The same head as for images, on an SGC encoder. The schedule is ours, and is not tuned.
about:
  title: TPN
  preset: true
  usual_data: image

method:
  name: tpn
  _target_: fsl.methods.Tpn
  neighbours: 20
  alpha: 0.99
  width: 8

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
