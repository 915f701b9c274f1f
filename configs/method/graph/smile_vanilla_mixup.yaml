# @package _global_
# Table 4: queries of any classes are mixed under soft labels, in place of the dual-level mixup.
defaults:
  - /method/graph/smile@_global_

about:
  title: Vanilla mixup
  preset: true

method:
  name: smile_vanilla_mixup
  mixup: vanilla
