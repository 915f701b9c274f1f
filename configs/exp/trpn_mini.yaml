# @package _global_
# TRPN's Conv-4 recipe on miniImageNet, unshortened. The schedule is the method's default.
defaults:
  - override /data: mini_imagenet
  - override /method: image/trpn
