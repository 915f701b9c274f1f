"""Image sets: their formats, cache and augmentation."""
