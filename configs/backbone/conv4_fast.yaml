# Conv-4 with little dropout, for short schedules.
defaults:
  - conv4

dropout: [0.0, 0.1]
