# @package _global_
about:
  title: Nearest mean

method:
  name: nearest_mean
  _target_: fsl.methods.graph.nearest_mean.NearestMean
  hops: 2
