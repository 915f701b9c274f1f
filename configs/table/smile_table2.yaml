title: "SMILE's Table 2: few-shot node classification with few training tasks"
published: smile_table2
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [all]
train_tasks: [5, 10, 15, 20]
