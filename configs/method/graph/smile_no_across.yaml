# @package _global_
# Table 4: within-task mixup alone.
defaults:
  - /method/graph/smile@_global_

about:
  title: Without across
  preset: true

method:
  name: smile_no_across
  across_ratio: 0.0
