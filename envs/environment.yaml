# The jobs' environment under `snakemake --sdm conda`. Snakemake and bagwise itself come from the
# environment that starts the run.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - chardet
  - lazy_loader
  - lightgbm=4.7
  - markdown-it-py=4
  - matplotlib-base=3.11
  - numba=0.68
  - numpy=2.4
  - pandas=3
  - psutil=7
  - pyarrow
  - python-calamine
  - pyyaml
  - rustworkx=0.18
  - scikit-learn=1.9
  - scikit-posthocs
  - scipy=1.17
  - statsmodels
  - tabulate
  - threadpoolctl=3
