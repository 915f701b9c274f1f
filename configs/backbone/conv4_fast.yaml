# Conv-4 with little dropout, which learns in far fewer steps.
defaults:
  - conv4

dropout: [0.0, 0.1]
