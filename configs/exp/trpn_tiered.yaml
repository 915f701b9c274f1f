# @package _global_
# TRPN's Conv-4 recipe on tieredImageNet, unshortened.
defaults:
  - override /data: tiered_imagenet
  - override /method: image/trpn

optimizer:
  halve_every: 30000

trainer:
  max_steps: 200000
