# Amazon-Clothing (McAuley et al. 2015), as prepared for GPN (Ding et al. 2020).
name: amazon_clothing
kind: graph
format: gpn
class_counts: [40, 17, 20]
url: https://raw.githubusercontent.com/kaize0409/GPN_Graph-Few-shot/40ef635aa2a81f175e56c5588e1d50688f6aa85e/few_shot_data
files:
  Amazon_clothing_network: git:1d9cde48180cce0e9f9fc08628362e661d9e2b20
  Amazon_clothing_train.mat: git:c6b954abbf44b9ab48d393949b7d2900345671f6
  Amazon_clothing_test.mat: git:69b1b026da94e601cee465b44ac04457fd82d621
