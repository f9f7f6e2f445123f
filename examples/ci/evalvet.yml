# Copy to .github/workflows/. Replace OWNER with the account that hosts evalvet, and pin a commit.
name: Vet the evaluation
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - id: gate
        uses: OWNER/evalvet@main
        with:
          config: evalvet.toml
          report-html: evalvet-report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: evalvet-${{ steps.gate.outputs.status }}
          path: evalvet-report.*

  drift:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: OWNER/evalvet@main
        with:
          baseline: manifests/baseline.json
          candidate: manifests/candidate.json
          report-json: drift.json
          report-markdown: drift.md
          fail-on-drift: "false"
