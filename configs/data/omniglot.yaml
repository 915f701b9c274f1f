# Omniglot (Lake et al. 2015), from the address that torchvision uses. Each rotation is a class.
name: omniglot
kind: image
format: omniglot
size: 28
rotations: true
url: https://raw.githubusercontent.com/brendenlake/omniglot/master/python
files:
  images_background.zip: md5:68d2efa1b9178cc56df9314c21c6e718
  images_evaluation.zip: md5:6b91aef0f799c5bb55b94e3f2daec811
