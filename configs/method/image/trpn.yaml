# @package _global_
# The paper's Conv-4 recipe. The paper leaves dropout, the strength of jitter and the initial weights open. With strong
# regularisation or random initial weights, the recipe stalls: see docs/trpn.md.
defaults:
  - /backbone: conv4_fast

about:
  title: TRPN
  faster: +exp=trpn_mini_fast

method:
  name: trpn
  _target_: fsl.methods.Trpn
  transductive: true
  adjacency: normalised
  relational_nodes: true
  pseudo_nodes: true
  uniqueness: true
  phi_hidden: [640, 320]
  scorer_hidden: [320, 160]
  phi_loss: 1.0
  phi_pairs: all
  tied: false
  refinements: 0
  init: differences

augment:
  jitter: 0.1

optimizer:
  lr: 0.001
  weight_decay: 1.0e-6
  schedule: halve
  halve_every: 15000

trainer:
  max_steps: 100000
