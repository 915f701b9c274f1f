# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: PT-MAP
  preset: true
  usual_data: image

method:
  name: pt_map
  _target_: fsl.methods.PtMap
  power: 0.5
  sharpness: 10.0
  rate: 0.2
  steps: 20
  sinkhorn_rounds: 20
