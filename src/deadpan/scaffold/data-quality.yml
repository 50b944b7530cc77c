# Runs the quality checks of every dataset in params.yaml, and publishes their summaries. It makes no LLM call.
# Set the repository variable DEADPAN_SOURCE to the location that you install deadpan from, such as git+URL.
name: Data quality

on:
  push:
    branches: [main, master]
  pull_request:

permissions:
  contents: read

jobs:
  quality:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: astral-sh/setup-uv@v8.3.2

      - name: Install deadpan
        env:
          DEADPAN_SOURCE: ${{ vars.DEADPAN_SOURCE }}
        run: |
          uv venv --python 3.14
          uv pip install --torch-backend cpu "${DEADPAN_SOURCE:?Set the repository variable DEADPAN_SOURCE.}"
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      # Add the credentials of your DVC remote to this step's `env`.
      - name: Pull the data files that DVC versions
        run: git ls-files -z 'data/*.dvc' | xargs -0 --no-run-if-empty dvc pull

      - name: Check the datasets
        run: |
          python -m tasks configure --no-llm-check
          dvc repro --single-item ingest
          dvc repro --single-item --keep-going quality

      # The other files of a report quote the rows, so only the summaries are published.
      - name: Show the summaries
        if: ${{ !cancelled() && hashFiles('reports/quality/*/summary.md') != '' }}
        run: cat reports/quality/*/summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Publish the summaries
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: quality-report
          path: reports/quality/*/summary.md
