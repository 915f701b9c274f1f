# DBLP (Tang et al. 2008), as prepared for GPN (Ding et al. 2020).
name: dblp
kind: graph
format: gpn
class_counts: [80, 27, 30]
url: https://raw.githubusercontent.com/kaize0409/GPN_Graph-Few-shot/40ef635aa2a81f175e56c5588e1d50688f6aa85e/few_shot_data
files:
  dblp_network: git:10ad9ae1029106cdcfa11e857c96af338119cbff
  dblp_train.mat: git:363e9afefbedce08cff5d1da94abfb35d1dc3734
  dblp_test.mat: git:865c7aba67d1d23d40644143bcc91b61bf0ccfe8
