# The WRN-28-10 features that TRPN's authors saved (vickyFox/TRPN).
name: tiered_wrn_features
kind: image
format: features
folder: tiered_imagenet
pattern: "tiered_WRN_eval_{}.pickle"
class_counts: [351, 97, 160]
