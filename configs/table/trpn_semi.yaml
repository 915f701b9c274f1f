title: "TRPN's Fig. 4: semi-supervised"
figure: lines
datasets: [mini_imagenet]
methods: [trpn_semi, trpn_labeled_only, egnn_semi, egnn_labeled_only, gnn_semi, gnn_labeled_only]
sweep: {key: task.labelled, label: "{:.0%} labelled", values: [0.2, 0.4, 0.6, 1.0]}
settings:
  exp: trpn_mini
  task.shot: 5
  task.all_protocols: true
rows: &rows # A row that names no method has the experiment's.
  trpn_semi: {title: "TRPN, Semi", settings: {}}
  trpn_labeled_only: {title: "TRPN, LabeledOnly", settings: {task.keep_unlabelled: false}}
  egnn_semi: {title: "EGNN, Semi", settings: {method: egnn}}
  egnn_labeled_only: {title: "EGNN, LabeledOnly", settings: {method: egnn, task.keep_unlabelled: false}}
  gnn_semi: {title: "GNN, Semi", settings: {method: gnn}}
  gnn_labeled_only: {title: "GNN, LabeledOnly", settings: {method: gnn, task.keep_unlabelled: false}}

quick:
  note: A shortened run, not the paper's recipe.
  settings:
    exp: trpn_mini_short
    task.val_episodes: 500
    task.test_episodes: 2000
  rows: # TRPN's name the paper's head, so that +exp= can put them on another frozen backbone.
    <<: *rows
    trpn_semi: {title: "TRPN, Semi", settings: {method: trpn_fast}}
    trpn_labeled_only: {title: "TRPN, LabeledOnly", settings: {method: trpn_fast, task.keep_unlabelled: false}}
