# The manual as a site: `make docs` builds it in site/. No page loads anything from another host.
site_name: bagwise
site_description: Learning from label proportions and ecological inference
strict: true
use_directory_urls: false  # so that the pages also open straight from the disk

theme:
  name: material
  font: false  # the reader's own fonts, in place of web fonts
  palette: {primary: blue grey, accent: blue}
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
extra_css: [hooks/style.css]
extra: {generator: false}

plugins: [search]
hooks:
  - docs/hooks/repository.py
  - docs/hooks/formulas.py
  - docs/hooks/diagrams.py
  - docs/hooks/tables.py
markdown_extensions:
  - tables
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

exclude_docs: |
  *.py
  __pycache__/
not_in_nav: /repository/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - README: repository/README.md
  - Tutorials:
      - Reproducing Table S1: tutorials/table-s1.md
      - People and groups: tutorials/people-and-groups.md
      - A table of precincts: tutorials/precincts.md
      - A classifier from label proportions: tutorials/label-proportions.md
  - Guides:
      - Fit and predict: guides/fit-and-predict.md
      - Rates and tables: guides/rates-and-tables.md
      - Input files: guides/input-files.md
      - The Python library: guides/python-library.md
      - Rates in Python: guides/rates-in-python.md
      - Neural networks: guides/neural-networks.md
      - The pipeline: guides/pipeline.md
      - Your own study: guides/own-study.md
      - On a cluster: guides/cluster.md
  - Methods:
      - The count likelihood: methods/count-likelihood.md
      - The model for tables: methods/table-model.md
      - Rates for subgroups: methods/rates.md
      - The baselines: methods/baselines.md
      - Mutual contamination: methods/mutual-contamination.md
      - SVR-SVM: methods/svr-svm.md
  - Results:
      - Table S1: results/table-s1.md
      - Beyond Table S1: results/beyond-table-s1.md
      - Benchmarks: results/benchmarks.md
      - Ecological inference: results/ecological-inference.md
      - Ablation of the count likelihood: results/ablation.md
      - Images: results/images.md
      - Multiple-instance benchmarks: results/multiple-instance.md
      - Checks of the theory: results/theory.md
      - Performance: results/performance.md
  - Reference:
      - API reference: reference/api.md
      - Glossary: reference/glossary.md
      - The model file: reference/model-file.md
      - Data and licences: reference/data.md
      - Development: reference/development.md
