title: Every trained method at five learning rates
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [protonet, maml, metamix, mlti, meta_inter, meta_gnn, gpn, g_meta, meta_gps, x_fnc, cosmic, tlp, teg, smile, smile_plus]
seeds: 1
settings:
  task.test_episodes: null
# Methods that adapt by gradient steps vary their inner learning rate, and the others vary the optimiser's. Each list
# includes the original code's value, and the chosen value is not at either end.
grid:
  protonet: {optimizer.lr: [0.005, 0.015, 0.05, 0.15, 0.5]}
  maml: {method.inner_lr: [0.1, 1.0, 10.0, 100.0, 1000.0]}
  metamix: {optimizer.lr: [0.0015, 0.005, 0.015, 0.05, 0.15]}
  mlti: {optimizer.lr: [0.005, 0.015, 0.05, 0.15, 0.5]}
  meta_inter: {optimizer.lr: [0.001, 0.005, 0.015, 0.05, 0.15]}
  meta_gnn: {method.inner_lr: [0.05, 0.15, 0.5, 1.5, 5.0]}
  gpn: {optimizer.lr: [0.0005, 0.0015, 0.005, 0.015, 0.05]}
  g_meta: {method.inner_lr: [0.0004, 0.002, 0.01, 0.05, 0.25]}
  meta_gps: {method.inner_lr: [0.005, 0.02, 0.1, 0.5, 2.0]}
  # X-FNC's loss on coauthor_cs diverges at 0.7, and at 0.5 within 150 steps, so neither can be chosen.
  x_fnc: {method.inner_lr: [0.01, 0.03, 0.1, 0.3, 0.5]}
  cosmic: {optimizer.lr: [0.00003, 0.0001, 0.0003, 0.001, 0.003]}
  tlp: {optimizer.lr: [0.0003, 0.001, 0.003, 0.01, 0.03]}
  teg: {optimizer.lr: [0.00003, 0.0001, 0.0003, 0.001, 0.003]}
  smile: {optimizer.lr: [0.0005, 0.0015, 0.005, 0.015, 0.05]}
  smile_plus: {optimizer.lr: [0.002, 0.006, 0.02, 0.06, 0.2]}
