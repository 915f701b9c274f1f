# tieredImageNet (Ren et al. 2018). The label files have no known checksum, so class_counts checks them instead.
name: tiered_imagenet
kind: image
format: images
size: 84
class_counts: [351, 97, 160]
url: https://zenodo.org/records/7978538/files
files:
  tiered-imagenet-train_labels.pkl: null
  tiered-imagenet-val_labels.pkl: null
  tiered-imagenet-test_labels.pkl: null
  tiered-imagenet-train_images_png.pkl: md5:e1a48fcfa1c8b3a0b402a19ba892adfb
  tiered-imagenet-val_images_png.pkl: md5:6162949244106b348e24264057f5b66e
  tiered-imagenet-test_images_png.pkl: md5:4d9b27d03460a3b2c525c249655ae501
