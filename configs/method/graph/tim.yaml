# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: TIM
  preset: true
  usual_data: image

method:
  name: tim
  _target_: fsl.methods.Tim
  temperature: 15.0
  steps: 1000
  lr: 1.0e-4
  support_weight: 0.1
  balance_weight: 1.0
  confidence_weight: 0.1

quick:
  method:
    steps: 100
    lr: 1.0e-3
