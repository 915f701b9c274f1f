title: Diffusion on test classes
datasets: [clothing20, cora70, coauthor_cs]
methods: [inductive, diffusion]
shots: [5, 1]
settings:
  task.val_episodes: 1
  task.all_protocols: true
rows:
  inductive: {title: "Diffusion, inductive", settings: {method: diffusion, method.transductive: false}}
