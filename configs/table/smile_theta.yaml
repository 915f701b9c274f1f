title: "SMILE with and without θ"
datasets: [clothing20, cora70, coauthor_cs]
methods: [theta_off, theta_on]
train_tasks: [5]
budget: quick
settings:
  task.test_episodes: null
rows:
  theta_off: {title: Without θ, settings: {method: smile, method.theta: false}}
  theta_on: {title: With θ, settings: {method: smile, method.theta: true}}
