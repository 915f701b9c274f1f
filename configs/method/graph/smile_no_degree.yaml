# @package _global_
# Table 4: plain SGC embeddings.
defaults:
  - /method/graph/smile@_global_

about:
  title: Without degree
  preset: true

method:
  name: smile_no_degree
  degree: false
