# Your own images, at data.path: a folder per class.
name: images
kind: image
format: own
size: 84
