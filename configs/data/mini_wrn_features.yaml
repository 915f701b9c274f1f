# The WRN-28-10 features that TRPN's authors saved (vickyFox/TRPN).
name: mini_wrn_features
kind: image
format: features
folder: mini_imagenet
pattern: "WRN_{}.pickle"
class_counts: [64, 16, 20]
