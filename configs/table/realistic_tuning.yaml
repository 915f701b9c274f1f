title: The training-free heads at several settings, on Dirichlet queries
datasets: [mini_imagenet]
methods: [linear_probe, pt_map, tim, alpha_tim, bd_cspn, laplacian_shot, soft_kmeans, bavardage]
shots: [1, 5]
seeds: 1
note: The backbone is that of +exp=trpn_mini_fast. +table=realistic uses each head's best setting over both shots.
settings:
  exp: trpn_mini_fast
  # Validation episodes follow the protocol for training.
  task: {query: 15, train_queries: dirichlet, val_episodes: 300, test_episodes: null}
rows:
  # The authors take 1,000 steps at a tenth of this learning rate.
  tim: {title: TIM, settings: {method: tim, method.steps: 100, method.lr: 0.001}}
  alpha_tim: {title: α-TIM, settings: {method: alpha_tim, method.steps: 100, method.lr: 0.001}}
grid:
  linear_probe: {method.penalty: [0.1, 0.3, 1.0, 3.0]}
  pt_map: {method.sharpness: [3.0, 10.0, 30.0], method.rate: [0.02, 0.2], method.sinkhorn_rounds: [1, 20]}
  tim: {method.temperature: [2.0, 4.0, 8.0], method.balance_weight: [0.03, 0.1], method.support_weight: [0.1, 0.5]}
  alpha_tim: {method.temperature: [2.0, 4.0, 8.0, 15.0], method.alpha: [2.0, 3.0, 5.0]}
  bd_cspn: {method.sharpness: [1.0, 3.0, 5.0, 8.0]}
  laplacian_shot: {method.smoothing: [0.15, 0.3, 0.7, 1.5], method.neighbours: [2, 6, 12]}
  soft_kmeans: {method.sharpness: [5.0, 10.0, 20.0, 40.0], method.steps: [1, 3, 30]}
  bavardage: {method.sharpness: [16.0, 22.0, 30.0], method.max_scale: [1.5, 2.5], method.share_prior: [2.0, 8.0]}
