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
  - Tutorials:
      - tutorials/people-and-groups.md
  - Guides:
      - guides/fit-and-predict.md
      - guides/rates-and-tables.md
      - guides/input-files.md
      - guides/python-library.md
      - guides/rates-in-python.md
      - guides/neural-networks.md
      - guides/pipeline.md
      - guides/own-study.md
      - guides/cluster.md
  - Methods:
      - methods/count-likelihood.md
      - methods/table-model.md
      - methods/mutual-contamination.md
      - methods/svr-svm.md
  - Results:
      - results/table-s1.md
      - results/beyond-table-s1.md
      - results/benchmarks.md
      - results/ecological-inference.md
      - results/images.md
      - results/multiple-instance.md
      - results/theory.md
      - results/performance.md
  - Reference:
      - reference/api.md
      - reference/model-file.md
      - reference/development.md
