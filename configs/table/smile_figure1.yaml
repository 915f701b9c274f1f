title: "SMILE's Fig. 1: accuracy against the number of training tasks"
figure: lines
published: smile_table2
datasets: [amazon_clothing, corafull]
methods: [gpn, g_meta, meta_gps, smile]
train_tasks: [5, 10, 15, 20]
