# @package _global_
# Table 4: new classes are mixed inside each task, in place of the dual-level mixup.
defaults:
  - /method/graph/smile@_global_

about:
  title: Internal mixup
  preset: true

method:
  name: smile_internal_mixup
  mixup: internal
