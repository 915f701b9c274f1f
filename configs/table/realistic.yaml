title: Every head on one frozen backbone, with 75 queries
datasets: [mini_imagenet, cifar_fs]
methods: [protonet, matching_net, maml, metamix, mlti, meta_inter, gnn, egnn, tpn, trpn, trpn_tied, linear_probe,
  pt_map, tim, alpha_tim, bd_cspn, laplacian_shot, soft_kmeans, bavardage]
shots: [1, 5]
seeds: 1
note: >-
  Images have the backbone of +exp=trpn_mini_fast. The heads have their sources' settings, untuned here, but for
  BAVARDAGE's sharpness and our tied head. Those that train share one short schedule, on Dirichlet queries where
  they can.
settings:
  exp: trpn_mini_fast
  task: {query: 15, train_queries: dirichlet, all_protocols: true, per_step: 4, val_episodes: 300, test_episodes: 2000}
  optimizer.schedule: one_cycle
  trainer: {max_steps: 1000, val_check_interval: 500}
rows:
  # At their own widths these two cost hundreds of times as much as the others. The GNN puts all queries in one graph.
  gnn: {title: GNN, settings: {method: gnn, method.width: 32, method.layers: 1, method.transductive: true, optimizer.lr: 0.01}}
  egnn: {title: EGNN, settings: {method: egnn, method.width: 32, method.layers: 2, optimizer.lr: 0.01}}
  # These mix tasks item by item, which needs balanced queries.
  metamix: {title: MetaMix, settings: {method: metamix, task.train_queries: balanced}}
  mlti: {title: MLTI, settings: {method: mlti, task.train_queries: balanced}}
  meta_inter: {title: Meta-Inter, settings: {method: meta_inter, task.train_queries: balanced}}
  # Its scorer has weights for each query, so it learns on five and answers in groups of five.
  trpn: {title: TRPN, settings: {method: trpn_fast, task.train_query: 1}}

quick:
  note: A shortened run, on the backbone of +exp=trpn_mini_short. The heads are untuned, as in the full table.
  settings:
    exp: trpn_mini_short
    task: {val_episodes: 100, test_episodes: 200}
    trainer: {max_steps: 200, val_check_interval: 100}
