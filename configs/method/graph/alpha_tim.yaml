# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: α-TIM
  preset: true
  usual_data: image

method:
  name: alpha_tim
  _target_: fsl.methods.AlphaTim
  alpha: null
  temperature: 15.0
  steps: 1000
  lr: 1.0e-4

quick:
  method:
    steps: 100
    lr: 1.0e-3
