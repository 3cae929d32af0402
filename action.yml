name: quality-gate
description: Fail the job unless a classifier's predictions meet every rule in a config.
inputs:
  config:
    description: The gate's YAML file. For an audit, one on each line.
    required: true
  command:
    description: check or audit.
    default: check
  predictions:
    description: Files, globs or folders, one on each line. Default is those in the config.
    default: ""
  options:
    description: More arguments, one on each line, such as --baseline=production.parquet
    default: ""
  extras:
    description: Back ends to install, such as s3,postgres
    default: ""
  reports:
    description: The folder for report.json, report.xml and report.html.
    default: quality-gate-reports
outputs:
  verdict:
    description: pass, fail, inconclusive or error.
    value: ${{ steps.gate.outputs.verdict }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install quality-gate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/quality-gate"
        "$RUNNER_TEMP/quality-gate/bin/pip" install -q -c "$GITHUB_ACTION_PATH/requirements.lock" \
          "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - name: Judge
      id: gate
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        CONFIG: ${{ inputs.config }}
        PREDICTIONS: ${{ inputs.predictions }}
        OPTIONS: ${{ inputs.options }}
        REPORTS: ${{ inputs.reports }}
      run: |
        case "$COMMAND" in check | audit) ;; *) echo "command must be check or audit" >&2; exit 2 ;; esac
        arguments=()
        while IFS= read -r line; do
          if [ -n "$line" ]; then arguments+=("$line"); fi
        done <<<"$CONFIG"$'\n'"$PREDICTIONS"$'\n'"$OPTIONS"
        code=0
        "$RUNNER_TEMP/quality-gate/bin/quality-gate" "$COMMAND" --meta "commit=$GITHUB_SHA" \
          --json "$REPORTS/report.json" --junit "$REPORTS/report.xml" --html "$REPORTS/report.html" \
          "${arguments[@]}" || code=$?
        case $code in 0) verdict=pass ;; 1) verdict=fail ;; 3) verdict=inconclusive ;; *) verdict=error ;; esac
        echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
        exit $code
