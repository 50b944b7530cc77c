"""The interface that a workspace's tasks/ use, with one module for each stage. See docs/extend.md.

Each function reads params.yaml and its inputs from the working directory, and writes the outputs that dvc.yaml
declares. A stage becomes stale when code that its module imports changes, so this package itself imports nothing.
"""
