# @package _global_
# Table 4: across-task mixup alone.
defaults:
  - /method/graph/smile@_global_

about:
  title: Without within
  preset: true

method:
  name: smile_no_within
  within_ratio: 0.0
