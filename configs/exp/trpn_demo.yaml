# @package _global_
# Both stages of TRPN in under a minute, on generated images.
defaults:
  - override /data: demo_images
  - override /method: image/trpn_fast
  - override /backbone: conv4_64

backbone:
  mode: frozen

pretrain:
  epochs: 2
  batch_size: 32
  validations: 2

task:
  val_episodes: 200
  test_episodes: 500

trainer:
  max_steps: 400
  val_check_interval: 100
