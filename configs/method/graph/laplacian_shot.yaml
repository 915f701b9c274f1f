# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: LaplacianShot
  preset: true
  usual_data: image

method:
  name: laplacian_shot
  _target_: fsl.methods.LaplacianShot
  neighbours: 2
  smoothing: 0.7
  steps: 20
