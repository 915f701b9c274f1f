title: "SMILE's Table 3: across domains"
published: smile_table3
datasets:
  - "amazon_clothing:corafull"
  - "corafull:amazon_clothing"
  - "amazon_electronics:dblp"
  - "dblp:amazon_electronics"
methods: [all, smile_untrained]
train_tasks: [5, 10, 15, 20]
note: >-
  Each graph's features are reduced by a separate SVD, so their dimensions do not correspond between graphs. The
  untrained row shows what a random projection achieves.
rows:
  smile_untrained: {title: "SMILE, untrained", settings: {method: smile, trainer.max_steps: 0}}
