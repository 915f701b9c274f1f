# Start with: wandb sweep experiments/sweeps/trpn.yaml. The backbone is pre-trained once, and no test class is scored.
name: trpn
method: bayes
run_cap: 40
metric: {name: best_val/accuracy, goal: maximize}
command: ["${env}", "${interpreter}", -m, fsl.run, +exp=trpn_mini_short, task.test_episodes=null, "${args_no_hyphens}"]
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 0.0003, max: 0.01}
  optimizer.weight_decay: {distribution: log_uniform_values, min: 0.001, max: 0.3}
  method.phi_loss: {distribution: log_uniform_values, min: 0.1, max: 3}
  method.adjacency: {values: [raw, normalised]}
  method.phi_pairs: {values: [all, support]}
