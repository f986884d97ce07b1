- id: label-audit
  name: label-audit
  description: Check the labels of the datasets that pyproject.toml names against num_classes.
  entry: label-audit check
  language: python
  # A label is judged with the whole dataset, and a change to the config matters too.
  pass_filenames: false
  always_run: true
