# The layers of a run's config. `common` holds the defaults of fsl/app/settings/schema.py.
defaults:
  - common
  - kind: null  # set from the data set
  - data: null
  - method: null
