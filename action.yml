name: evalvet
description: Run evalvet's gate, or compare two manifests, and put the report in the job summary.
branding:
  icon: check-square
  color: green

inputs:
  config:
    description: The gate to run. It is evalvet.toml unless baseline and candidate are given.
  baseline:
    description: With candidate, compare this manifest or dataset instead of running a gate.
  candidate:
    description: The manifest or dataset to compare with baseline.
  fail-on-drift:
    description: With "false", a comparison that finds drift is reported but does not fail the step.
    default: "true"
  report-json:
    description: Where to write the JSON report.
    default: evalvet-report.json
  report-markdown:
    description: Where to write the Markdown report.
    default: evalvet-report.md
  report-html:
    description: Where to write the HTML report, if anywhere.
  report-junit:
    description: Where to write JUnit XML, if anywhere.

outputs:
  status:
    description: pass, fail, inconclusive, or error when something could not be checked.
    value: ${{ steps.evalvet.outputs.status }}

runs:
  using: composite
  steps:
    # Into the job's own Python, because a gate may import the project's graders.
    - name: Install evalvet
      shell: bash
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Run evalvet
      id: evalvet
      shell: bash
      env:
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CANDIDATE: ${{ inputs.candidate }}
        INPUT_FAIL_ON_DRIFT: ${{ inputs.fail-on-drift }}
        INPUT_REPORT_JSON: ${{ inputs.report-json }}
        INPUT_REPORT_MARKDOWN: ${{ inputs.report-markdown }}
        INPUT_REPORT_HTML: ${{ inputs.report-html }}
        INPUT_REPORT_JUNIT: ${{ inputs.report-junit }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
