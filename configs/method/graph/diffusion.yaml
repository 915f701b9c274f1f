# @package _global_
# The same values are used on every graph. They were chosen on validation classes, with +table=diffusion_validation.
about:
  title: Diffusion
  ours: true

method:
  name: diffusion
  _target_: fsl.methods.Diffusion
  transductive: true
  width: 128
  own: 0.5
  restart: 0.3
  rounds: 5
  sharpness: 15.0
  anchor: 0.3
