title: "SMILE's Fig. 3: new nodes for each old one"
figure: lines
datasets: [amazon_clothing, corafull, amazon_electronics, dblp]
methods: [smile]
sweep: {key: method.within_ratio, label: "{:g}", values: [0, 0.5, 1, 2, 4]}
