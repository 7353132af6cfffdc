name: sample-python
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: venv
