title: "TRPN's Fig. 2: ablations"
published: trpn_ablation
datasets: [mini_imagenet]
methods: [no_relational_nodes, non_transductive, no_pseudo_nodes, no_uniqueness, trpn]
shots: [1, 5]
settings:
  exp: trpn_mini
  task.all_protocols: true
rows: # A row that names no method has the experiment's.
  no_relational_nodes: {title: No relational nodes, settings: {method.relational_nodes: false}}
  non_transductive: {title: Non-transductive, settings: {method.transductive: false}}
  no_pseudo_nodes: {title: No pseudo nodes, settings: {method.pseudo_nodes: false}}
  no_uniqueness: {title: No inter-class uniqueness, settings: {method.uniqueness: false}}
  trpn: {title: TRPN, settings: {}}

quick:
  note: >-
    A shortened run, not the paper's recipe: every row is on the frozen Conv-4 of +exp=trpn_mini_fast, pre-trained
    for 30 epochs on 52-pixel images, and the trained heads are narrow and take a few hundred steps.
  settings:
    exp: trpn_mini_fast
    task.val_episodes: 500
    task.test_episodes: 2000
