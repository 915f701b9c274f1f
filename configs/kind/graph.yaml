# @package _global_
# SMILE's protocol.
task:
  shot: 5
  query: 20
  train_tasks: 5
  per_step: null
  val_episodes: 50
  test_episodes: 50

# The tensors are small, and with one thread a run gives the same scores alone as in a parallel table.
threads: 1
