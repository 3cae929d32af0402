# Needs an image with quality-gate in it, a ConfigMap of configs, a Secret with DATABASE_URL, and a volume.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: model-audit
spec:
  schedule: "17 6 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 3600
      podFailurePolicy:  # retry an error, never a verdict
        rules:
          - action: FailJob
            onExitCodes: {operator: In, values: [1, 3]}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: audit
              image: your-image
              workingDir: /audit
              command: [quality-gate, audit, gates/fraud.yaml, --history, state/audits.db, --html, state/audit.html]
              envFrom:
                - secretRef: {name: model-audit}
              volumeMounts:
                - {name: gates, mountPath: /audit/gates, readOnly: true}
                - {name: state, mountPath: /audit/state}
          volumes:
            - name: gates
              configMap: {name: model-gates}
            - name: state
              persistentVolumeClaim: {claimName: model-audit}
