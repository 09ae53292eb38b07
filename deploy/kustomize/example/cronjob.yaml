# Delays a job that starts the indexer `nightly` until the central exporter has reserved ten minutes of quota for it.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reindex
spec:
  schedule: "15 */6 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # Status 3 means that the wait for quota timed out, which a retry cannot fix.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes:
              containerName: wait-for-quota
              operator: In
              values: [3]
      template:
        metadata:
          labels:
            azure.workload.identity/use: "true"
        spec:
          serviceAccountName: ingest
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          initContainers:
            - name: wait-for-quota
              image: azure-search-exporter
              args:
                - wait
                - --exporter=http://azure-search-exporter.monitoring:18640
                - --token-file=/etc/exporter-token/token
                - --service=contoso
                - --indexer=nightly
                - --seconds=600
                - --timeout=2h
              volumeMounts:
                - name: exporter-token
                  mountPath: /etc/exporter-token
                  readOnly: true
              resources:
                requests:
                  cpu: 10m
                  memory: 16Mi
                limits:
                  memory: 256Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              terminationMessagePolicy: FallbackToLogsOnError
          containers:
            - name: reindex
              image: contoso.azurecr.io/ingest:1.0.0
              args: [reindex]
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
          volumes:
            # A copy of the Secret that the chart's bearerToken.existingSecret names.
            - name: exporter-token
              secret:
                secretName: exporter-token
