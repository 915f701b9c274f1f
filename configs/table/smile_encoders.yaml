title: SMILE on four encoders
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [smile, smile_gcn, smile_gat, smile_sage]
train_tasks: [5]
note: Every encoder uses SMILE's optimiser and schedule, which were chosen for SGC.
rows:
  smile: {title: "SMILE, SGC", settings: {method: smile}}
  smile_gcn: {title: "SMILE, GCN", settings: {method: smile, encoder: gcn}}
  smile_gat: {title: "SMILE, GAT", settings: {method: smile, encoder: gat}}
  smile_sage: {title: "SMILE, GraphSAGE", settings: {method: smile, encoder: sage}}
