site_name: annest
theme: { name: readthedocs, highlightjs: false, navigation_depth: 2 }
extra_css: [site.css]
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
validation: { omitted_files: warn, anchors: warn }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 2
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            docstring_section_style: list
            filters: ["!^_", "!_$"]
nav:
  - Getting started: index.md
  - Which model?: choosing.md
  - Tables and lab data:
      - TableRegressor: tables.md
      - Understanding a model: inspection.md
      - Taking a model away: export.md
      - Leaving MATLAB: matlab.md
  - Network traffic:
      - Forecasts: forecasting.md
      - Backtests: backtesting.md
      - Counters and alarms: monitoring.md
      - When is a link full?: capacity.md
      - How the forecaster works: forecasting-method.md
  - Software effort:
      - Estimates and budgets: effort.md
      - Comparing models: comparing.md
  - The five regressors:
      - What they share: regressors.md
      - LM network: lmmlp.md
      - GRNN: grnn.md
      - RBF network: rbf-network.md
      - ELM: elm.md
      - Swarm-tuned SVR: psosvr.md
  - Tools:
      - Metrics: metrics.md
      - Training-size sweeps: sweeps.md
      - Data sets: datasets.md
      - Cores and clusters: scaling.md
      - Saving models: saving.md
  - Evidence:
      - Benchmarks: benchmarks.md
      - Timings: timings.md
      - The effort study: study-effort.md
      - The training-size study: study-training-size.md
  - Reference:
      - API: api.md
      - Parameters and methods: reference.md
      - Limits: limits.md
      - Architecture: architecture.md
      - Changelog: changelog.md
