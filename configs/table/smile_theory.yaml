title: "SMILE's generalisation bounds and the measured gap"
kind: theory
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [smile_no_mixup, smile]
note: >-
  ν and the rank of Σ are the largest over all pairs of classes in the training tasks, and ε = 0.05. The loss is that
  of eq. 8, which lies between 0 and 1, so a bound of 1 or more is vacuous.
