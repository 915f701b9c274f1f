# @package _global_
# The same settings as for images, on the propagated features that nearest_mean uses.
about:
  title: BAVARDAGE
  preset: true
  usual_data: image

method:
  name: bavardage
  _target_: fsl.methods.Bavardage
  start_sharpness: 10.0
  start_steps: 5
  sharpness: 32.0 # chosen on validation classes, in place of 4
  steps: 5
  max_scale: 5.0
  share_prior: 2.0
  centre_prior: 10.0
