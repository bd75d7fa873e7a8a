site_name: heliocube
theme:
  font: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warnings: false }
            heading_level: 3
            show_root_toc_entry: false
            show_source: false
            separate_signature: true
            members_order: source
nav:
  - index.md
  - Tutorials: [tutorial-wind.md, tutorial-sun.md]
  - Data: [fetch.md, formats-wind.md, formats-images.md, synoptic.md, formats-catalogs.md]
  - The wind: [wind-types.md, methods-wind.md, sources.md]
  - The Sun: [methods-regions.md, methods-patches.md]
  - reports.md
  - At scale: [missions.md, stores.md, performance.md]
  - Reference: [api.md, variables.md]
  - architecture.md
