title: Every trained method at three rates
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [protonet, maml, metamix, mlti, meta_inter, meta_gnn, gpn, g_meta, meta_gps, x_fnc, cosmic, tlp, teg, smile]
seeds: 1
settings:
  task.test_episodes: null
# The inner rate of a method that adapts by gradient steps, and otherwise the optimiser's. Each list has the source's.
grid:
  protonet: {optimizer.lr: [0.0015, 0.005, 0.015]}
  maml: {method.inner_lr: [0.1, 1, 10]}
  metamix: {optimizer.lr: [0.0015, 0.005, 0.015]}
  mlti: {optimizer.lr: [0.0015, 0.005, 0.015]}
  meta_inter: {optimizer.lr: [0.001, 0.005, 0.015]}
  meta_gnn: {method.inner_lr: [0.5, 1, 2]}
  gpn: {optimizer.lr: [0.0015, 0.005, 0.015]}
  g_meta: {method.inner_lr: [0.01, 0.05, 0.25]}
  meta_gps: {method.inner_lr: [0.5, 2, 8]}
  x_fnc: {method.inner_lr: [0.03, 0.1, 0.3]}
  cosmic: {optimizer.lr: [0.0003, 0.001, 0.003]}
  tlp: {optimizer.lr: [0.0003, 0.001, 0.003]}
  teg: {optimizer.lr: [0.001, 0.003, 0.01]}
  smile: {optimizer.lr: [0.0015, 0.005, 0.015]}
