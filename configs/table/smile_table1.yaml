title: "SMILE's Table 1: the graphs"
kind: statistics
published: smile_table1
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
note: Edges are undirected, without self-loops. The split counts training, validation and test classes.
