name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      # Only the sample's report is published: the page for any other dataset may quote private text.
      REPORT: reports/quality/sample
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: astral-sh/setup-uv@v8.3.2
        with:
          cache-dependency-glob: constraints.txt

      - name: Cache the Hugging Face models
        uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: huggingface-${{ hashFiles('src/deadpan/encoders/**') }}
          restore-keys: huggingface-

      - name: Lint, test and check the sample
        run: .ci/run

      - name: Show the quality summary
        if: ${{ !cancelled() && hashFiles(format('{0}/summary.md', env.REPORT)) != '' }}
        run: cat "$REPORT/summary.md" >> "$GITHUB_STEP_SUMMARY"

      - name: Publish the quality report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: quality-report
          path: ${{ env.REPORT }}
          if-no-files-found: error
