title: "SMILE's Fig. 3: new tasks for each old one"
figure: lines
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [smile]
sweep: {key: method.across_ratio, label: "{:g}", values: [0, 0.4, 1, 2, 4]}
