# From the checkout: conda env create -f environment.yml && conda activate emlib && emlib book
name: emlib
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - .  # pyproject.toml lists what emlib needs
