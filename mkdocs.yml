site_name: fastnlpml
site_dir: build/site
strict: true
validation: {omitted_files: warn, anchors: warn}
exclude_docs: |
  /reference.py
  __pycache__/
hooks: [docs/reference.py]
theme:
  name: material
  font: false  # a reader's browser then asks no other site
  features: [content.code.copy, navigation.sections]
markdown_extensions: [pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            extensions: ["docs/reference.py:TrueParameters"]
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Read and count: [files.md, text.md]
  - Classify:
      [classify.md, naive_bayes.md, linear.md, svm.md, sgd.md, multi-label.md, more-classifiers.md,
       neural.md, fasttext.md, regression.md, recipes/classification.md]
  - Annotate raw text: [annotating.md, entities.md]
  - Tag and parse: [tagging.md, segmentation.md, lattice.md, parsing.md, trees.md]
  - Model language: [language-models.md, arpa.md, generation.md, words.md]
  - Search, align and extract: [retrieval.md, alignment.md, extraction.md]
  - Curate: [curating.md]
  - Evaluate: [evaluation.md, intervals.md, comparing.md, selection.md, translation.md, plots.md]
  - Deploy: [command-line.md, saving.md, runtime.md, distributed.md, gpu.md, limits.md]
  - Switch: [migrating.md, recipes/README.md, recipes/scikit-learn.md]
  - About: [performance.md, changelog.md, architecture.md]
