# @package _global_
# TRPN on a WRN-28-10 that is pre-trained by classification and then frozen. The head has the paper's schedule.
defaults:
  - override /data: tiered_imagenet
  - override /method: image/trpn
  - override /backbone: wrn28

backbone:
  mode: frozen

method:
  init: random # The authors' start. Ours is for a backbone that trains with the head.

optimizer:
  halve_every: 30000

trainer:
  max_steps: 200000
