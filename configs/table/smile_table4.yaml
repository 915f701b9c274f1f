title: "SMILE's Table 4: ablations"
published: smile_table4
datasets:
  - amazon_clothing
  - amazon_electronics
  - dblp
  - corafull
  - "amazon_clothing:corafull"
  - "corafull:amazon_clothing"
  - "amazon_electronics:dblp"
  - "dblp:amazon_electronics"
methods:
  - smile_vanilla_mixup
  - smile_internal_mixup
  - smile_no_mixup
  - smile_no_within
  - smile_no_across
  - smile_no_degree
  - smile
train_tasks: [5]
