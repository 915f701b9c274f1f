title: "TRPN's Fig. 2: ablations"
published: trpn_ablation
datasets: [mini_imagenet]
methods: [no_relational_nodes, non_transductive, no_pseudo_nodes, no_uniqueness, trpn,
  no_relational_nodes_wrn, non_transductive_wrn, no_pseudo_nodes_wrn, no_uniqueness_wrn, trpn_wrn]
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
  no_relational_nodes_wrn:
    {title: "No relational nodes, WRN-28-10", settings: {exp: trpn_mini_wrn, method.relational_nodes: false}}
  non_transductive_wrn:
    {title: "Non-transductive, WRN-28-10", settings: {exp: trpn_mini_wrn, method.transductive: false}}
  no_pseudo_nodes_wrn:
    {title: "No pseudo nodes, WRN-28-10", settings: {exp: trpn_mini_wrn, method.pseudo_nodes: false}}
  no_uniqueness_wrn:
    {title: "No inter-class uniqueness, WRN-28-10", settings: {exp: trpn_mini_wrn, method.uniqueness: false}}
  trpn_wrn: {title: "TRPN, WRN-28-10", settings: {exp: trpn_mini_wrn}}

quick:
  note: A shortened run, not the paper's recipe.
  settings:
    exp: trpn_mini_short
    task.val_episodes: 500
    task.test_episodes: 2000
  methods: [no_relational_nodes, non_transductive, no_pseudo_nodes, no_uniqueness, trpn]
  rows: # These name the paper's head, so that +exp= can put them on another frozen backbone.
    no_relational_nodes: {title: No relational nodes, settings: {method: trpn_fast, method.relational_nodes: false}}
    non_transductive: {title: Non-transductive, settings: {method: trpn_fast, method.transductive: false}}
    no_pseudo_nodes: {title: No pseudo nodes, settings: {method: trpn_fast, method.pseudo_nodes: false}}
    no_uniqueness: {title: No inter-class uniqueness, settings: {method: trpn_fast, method.uniqueness: false}}
    trpn: {title: TRPN, settings: {method: trpn_fast}}
