# @package _global_
# SMILE as in the authors' code, where that differs from the paper.
defaults:
  - /method/graph/smile@_global_

about:
  title: SMILE, as released
  preset: true

method:
  name: smile_release
  _target_: fsl.methods.SmileRelease
  theta: false
  across_ratio: 5.0
