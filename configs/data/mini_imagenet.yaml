# miniImageNet (Vinyals et al. 2016), in the split of Ravi and Larochelle (2017).
name: mini_imagenet
kind: image
format: images
size: 84
class_counts: [64, 16, 20]
url: https://zenodo.org/records/7978538/files
files:
  mini-imagenet-cache-train.pkl: md5:ee4e80dc7b716f3ceec891d199b5277a
  mini-imagenet-cache-validation.pkl: md5:c1145a80890b88d54a67d6e0022d53a5
  mini-imagenet-cache-test.pkl: md5:389b6c59d348b2e1ae9610f00a5e6724
