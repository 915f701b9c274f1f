# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: Soft k-means
  preset: true
  usual_data: image

method:
  name: soft_kmeans
  _target_: fsl.methods.SoftKMeans
  sharpness: 5.0
  steps: 30
