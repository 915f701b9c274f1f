# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: Linear probe
  preset: true
  usual_data: image

method:
  name: linear_probe
  _target_: fsl.methods.LinearProbe
  penalty: 1.0
  steps: 100
