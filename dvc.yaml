# Each stage depends on its spec, which `configure` writes from params.yaml, the prompts and the code.
# Outputs may contain the rows' text, so `cache: false` keeps them out of `dvc push` and `dvc pull`. They are cached
# locally by tasks/output_cache.py. Teams use `deadpan cache push` and `deadpan share`.
stages:
  # This empty matrix generates no stage. If either setting is not a list, DVC's error message quotes its name.
  datasets and methods in params.yaml must be lists, such as [local]:
    matrix: {first: ["${datasets[0]}", "${methods[0]}"], none: []}
    cmd: exit

  configure:
    cmd: python -m tasks configure
    always_changed: true
    outs:
      - data/spec: &local {cache: false}

  ingest:
    matrix: &per_dataset
      d: ${datasets}
    cmd: python -m tasks ingest ${item.d}
    deps:
      - data/spec/${item.d}/ingest.json
    outs:
      - data/rows/${item.d}: *local

  quality:
    matrix: *per_dataset
    cmd: python -m tasks quality ${item.d}
    deps:
      - data/spec/${item.d}/quality.json
      - data/rows/${item.d}
    outs:
      - reports/quality/${item.d}: *local
      - data/passed/${item.d}: *local

  keywords:
    matrix: &per_experiment
      d: ${datasets}
      m: ${methods}
    cmd: python -m tasks keywords ${item.d} ${item.m}
    deps:
      - data/spec/${item.d}/${item.m}/keywords.json
      - data/rows/${item.d}
      - data/passed/${item.d}
    outs:
      - data/keywords/${item.d}/${item.m}: *local

  retrieve:
    matrix: *per_experiment
    cmd: python -m tasks retrieve ${item.d} ${item.m}
    deps:
      - data/spec/${item.d}/${item.m}/retrieve.json
      - data/rows/${item.d}
      - data/keywords/${item.d}/${item.m}
    outs:
      - data/definitions/${item.d}/${item.m}: *local

  score:
    matrix: *per_experiment
    cmd: python -m tasks score ${item.d} ${item.m}
    deps:
      - data/spec/${item.d}/${item.m}/score.json
      - data/rows/${item.d}
      - data/passed/${item.d}
      - data/keywords/${item.d}/${item.m}
      - data/definitions/${item.d}/${item.m}
    outs:
      - data/traces/${item.d}/${item.m}: *local

  features:
    matrix: *per_experiment
    cmd: python -m tasks features ${item.d} ${item.m}
    deps:
      - data/spec/${item.d}/${item.m}/features.json
      - data/traces/${item.d}/${item.m}
    outs:
      - data/features/${item.d}/${item.m}: *local

  train:
    matrix: *per_experiment
    cmd: python -m tasks train ${item.d} ${item.m}
    deps:
      - data/spec/${item.d}/${item.m}/train.json
      - data/rows/${item.d}
      - data/traces/${item.d}/${item.m}
      - data/features/${item.d}/${item.m}
    outs:
      - models/${item.d}/${item.m}: *local
      - data/predictions/${item.d}/${item.m}: *local

  audit:
    cmd: python -m tasks audit
    deps:
      - data/spec/audit.json
      - data/traces
    outs:
      - reports/audit: *local

  evaluate:
    cmd: python -m tasks evaluate
    deps:
      - data/spec/evaluate.json
      - data/rows
      - data/traces
      - data/features
      - data/predictions
      - models
    params:
      - datasets
      - methods
    outs:
      - reports/index.html: *local
      - reports/rows: *local
      - reports/tables: *local
    metrics:
      - reports/metrics.json: {cache: false}
    plots:
      - reports/plots: {cache: false}
