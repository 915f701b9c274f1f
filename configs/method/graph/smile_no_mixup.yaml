# @package _global_
# Table 4: no mixup at all.
defaults:
  - /method/graph/smile@_global_

about:
  title: Without within and across
  preset: true

method:
  name: smile_no_mixup
  within_ratio: 0.0
  across_ratio: 0.0
