# @package _global_
# This model's training data very likely includes the benchmarks' test classes, so tables never compare its scores with
# the papers'.
backbone:
  name: pretrained
  _target_: fsl.encoders.Pretrained
  model: facebook/dinov2-small
  mode: frozen

data:
  size: 168  # On validation classes, 112 loses over ten points. 224 gains one or two, and takes twice as long.

pretrain:
  epochs: 0
