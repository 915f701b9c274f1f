title: Diffusion on validation classes
datasets: [clothing20, cora70, coauthor_cs]
methods: [simple, inductive, diffusion]
shots: [5, 1]
seeds: 1
sweep: {key: task.train_queries, label: "{}", values: [balanced, dirichlet]}
settings:
  task.val_episodes: 300
  task.test_episodes: null
rows:
  simple:
    title: Simpler recipe
    settings: {method: diffusion, method.width: 256, method.own: 0, method.rounds: 3, method.sharpness: 10, method.anchor: 0}
  inductive: {title: "Diffusion, inductive", settings: {method: diffusion, method.transductive: false}}
