# Generated patterns, for demos and tests.
name: demo_images
kind: image
format: generated
size: 20
