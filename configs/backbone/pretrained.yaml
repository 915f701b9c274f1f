# @package _global_
# Trained elsewhere, very likely on the benchmarks' test classes too. Its scores are never set beside the papers'.
backbone:
  name: pretrained
  _target_: fsl.encoders.pretrained.Pretrained
  model: facebook/dinov2-small
  mode: frozen

data:
  size: 112

pretrain:
  epochs: 0
