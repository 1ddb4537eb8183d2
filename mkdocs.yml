site_name: manchot
site_description: K-armed bandits in Python
use_directory_urls: false  # So that the built site opens from a folder, with no server.
exclude_docs: "*.py"

theme:
  name: readthedocs
  highlightjs: false  # It would come from the network. Pygments colours the code at build time.
  navigation_depth: 2
extra_css: [site.css]

nav:
  - Start: index.md
  - Learn:
      - chapter.md
  - Simulate:
      - Simulating: simulate.md
      - results.md
      - studies.md
      - clusters.md
      - exact.md
      - identify.md
  - Policies:
      - policies.md
      - own-policy.md
  - Real traffic:
      - live.md
      - live-statistics.md
      - server.md
      - evaluate.md
  - Reference:
      - commands.md
      - api.md
      - tables.md
  - Inside:
      - performance.md
      - validation.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            show_attribute_values: false
            separate_signature: true
            merge_init_into_class: true
            inherited_members: [play, latex]
            members_order: source
            docstring_section_style: list
            filters: ["!^_"]
            docstring_options: {warn_missing_types: false}
