title: Every method at three learning rates
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [all]
seeds: 1
sweep: {key: optimizer.lr, label: "lr × {:g}", values: [0.3, 1, 3], relative: true}
settings:
  task.test_episodes: null
