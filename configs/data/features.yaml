# Your own saved features, at data.path. They use the methods' settings for images.
name: features
kind: image
format: features
