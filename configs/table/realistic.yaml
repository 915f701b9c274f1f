title: Every head on one frozen backbone, with 75 queries
datasets: [mini_imagenet, cifar_fs]
methods: [protonet, matching_net, maml, metamix, mlti, meta_inter, gnn, egnn, tpn, trpn, trpn_tied, linear_probe,
  pt_map, tim, alpha_tim, bd_cspn, laplacian_shot, soft_kmeans, bavardage]
shots: [1, 5]
seeds: 1
note: >-
  Images have the backbone of +exp=trpn_mini_fast. The training-free heads and our tied head were tuned on
  miniImageNet's validation classes. The other heads were not tuned. All heads that train share one short schedule, on
  Dirichlet queries where they can. GNN and EGNN are narrower and shallower than in their papers.
settings:
  exp: trpn_mini_fast
  task: {query: 15, train_queries: dirichlet, all_protocols: true, per_step: 4, val_episodes: 300, test_episodes: 2000}
  optimizer.schedule: one_cycle
  trainer: {max_steps: 1000, val_check_interval: 500}
rows:
  # The best settings in +table=realistic_tuning.
  linear_probe: {title: Linear probe, settings: {method: linear_probe, method.penalty: 0.3}}
  pt_map: {title: PT-MAP, settings: {method: pt_map, method.sharpness: 30.0, method.sinkhorn_rounds: 1}}
  tim:
    title: TIM
    settings: {method: tim, method.steps: 100, method.lr: 0.001, method.temperature: 4.0, method.balance_weight: 0.03}
  alpha_tim:
    title: α-TIM
    settings: {method: alpha_tim, method.steps: 100, method.lr: 0.001, method.temperature: 4.0, method.alpha: 2.0}
  bd_cspn: {title: BD-CSPN, settings: {method: bd_cspn, method.sharpness: 3.0}}
  laplacian_shot: {title: LaplacianShot, settings: {method: laplacian_shot, method.smoothing: 0.3, method.neighbours: 6}}
  soft_kmeans: {title: Soft k-means, settings: {method: soft_kmeans, method.sharpness: 40.0, method.steps: 3}}
  bavardage:
    title: BAVARDAGE
    settings: {method: bavardage, method.sharpness: 16.0, method.max_scale: 2.5, method.share_prior: 8.0}
  # At their papers' sizes, these two would take hours on 75 queries. This GNN puts all the queries in one graph.
  gnn:
    title: GNN
    settings: {method: gnn, method.width: 16, method.layers: 1, method.transductive: true, optimizer.lr: 0.01}
  egnn: {title: EGNN, settings: {method: egnn, method.width: 16, method.layers: 2, optimizer.lr: 0.01}}
  # These mix tasks item by item, which needs balanced queries.
  metamix: {title: MetaMix, settings: {method: metamix, task.train_queries: balanced}}
  mlti: {title: MLTI, settings: {method: mlti, task.train_queries: balanced}}
  meta_inter: {title: Meta-Inter, settings: {method: meta_inter, task.train_queries: balanced}}
  # Its scorer has weights for each query, so it trains on five queries and is tested in groups of five.
  trpn: {title: TRPN, settings: {method: trpn_fast, task.train_query: 1}}

quick:
  note: A shortened run, on the backbone of +exp=trpn_mini_short.
  settings:
    exp: trpn_mini_short
    task: {val_episodes: 100, test_episodes: 200}
    trainer: {max_steps: 200, val_check_interval: 100}
