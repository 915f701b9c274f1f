# A stand-in graph: the subgraph of Amazon-Clothing induced by its 20 test classes.
name: clothing20
kind: graph
format: gpn
folder: amazon_clothing
url: https://raw.githubusercontent.com/kaize0409/GPN_Graph-Few-shot/40ef635aa2a81f175e56c5588e1d50688f6aa85e/few_shot_data
files:
  Amazon_clothing_network: git:1d9cde48180cce0e9f9fc08628362e661d9e2b20
  Amazon_clothing_test.mat: git:69b1b026da94e601cee465b44ac04457fd82d621
