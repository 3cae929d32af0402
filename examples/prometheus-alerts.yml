# For a daily audit that writes --prometheus.
groups:
  - name: quality-gate
    rules:
      - alert: ModelFailsItsGate
        expr: quality_gate_verdict{verdict="fail"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.gate }} broke a rule"
      - alert: ModelNotJudged
        expr: quality_gate_verdict{verdict=~"error|inconclusive"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.gate }} was not judged: {{ $labels.verdict }}"
      - alert: ModelAuditLate
        expr: time() - quality_gate_last_run_timestamp_seconds > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.gate }} has not been audited for over a day"
      # A run removes its old report first, so a killed one leaves no series at all.
      - alert: ModelAuditGone
        expr: last_over_time(quality_gate_exit_code[7d]) unless quality_gate_exit_code
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.gate }} no longer reports"
