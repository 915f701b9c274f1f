# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: BD-CSPN
  preset: true
  usual_data: image

method:
  name: bd_cspn
  _target_: fsl.methods.BdCspn
  sharpness: 1.0
