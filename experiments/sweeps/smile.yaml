# Start with: wandb sweep experiments/sweeps/smile.yaml. No test class is scored.
name: smile
method: bayes
run_cap: 40
metric: {name: best_val/accuracy, goal: maximize}
command: ["${env}", "${interpreter}", -m, fsl.run, method=smile, data=cora70, task.test_episodes=null, "${args_no_hyphens}"]
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 0.0005, max: 0.05}
  optimizer.weight_decay: {distribution: log_uniform_values, min: 0.00001, max: 0.01}
  method.hidden: {values: [16, 32, 64, 128]}
  method.within_ratio: {values: [0, 0.5, 1, 2]}
  method.across_ratio: {values: [0, 1, 2, 5]}
