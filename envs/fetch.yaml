# The downloads' environment under `snakemake --sdm conda`. It is apart because conda-forge's openml
# needs NumPy 1. Its versions cannot move a result: every table is checked by fingerprint.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - chardet
  - lazy_loader
  - numba
  - numpy
  - openml=0.15
  - pandas
  - pip
  - psutil
  - pyarrow
  - python-calamine
  - pyyaml
  - rdata
  - requests
  - scipy
