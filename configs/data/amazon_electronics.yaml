# Amazon-Electronics (McAuley et al. 2015), as prepared for GPN. The misspelled file names are the source's.
name: amazon_electronics
kind: graph
format: gpn
class_counts: [90, 37, 40]
url: https://raw.githubusercontent.com/kaize0409/GPN_Graph-Few-shot/40ef635aa2a81f175e56c5588e1d50688f6aa85e/few_shot_data
files:
  Amazon_eletronics_network: git:79da2f1117c024987ef96fdc9382ac0c8b64c8ce
  Amazon_eletronics_train.mat: git:e1f86759374345bfbb250ef5ababa3b5686209a7
  Amazon_eletronics_test.mat: git:a7d46745f30e910aac6aabe8321d0b3c8f6087dd
