# The environment in which `images` trains under `snakemake --sdm conda`. It is apart so that no
# other study installs PyTorch.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - lazy_loader
  - numpy=2.4
  - psutil=7
  - pytorch-cpu
  # The job's record states their versions.
  - numba
  - pandas
  - scikit-learn
  - scipy
