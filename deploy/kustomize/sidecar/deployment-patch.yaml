apiVersion: apps/v1
kind: Deployment
metadata:
  name: chosen-by-label
spec:
  template:
    metadata:
      labels:
        azure-search-exporter/sidecar: "true"
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: azure-search-exporter-state
    spec:
      initContainers:
        # No probes: a startup probe would delay the app, and the others could take its pod out of service.
        - name: azure-search-exporter
          image: azure-search-exporter
          restartPolicy: Always
          # The later source wins.
          envFrom:
            - configMapRef:
                name: azure-search-exporter-defaults
            - configMapRef:
                name: azure-search-exporter
            - secretRef:
                name: azure-search-exporter
                optional: true
          ports:
            - name: search-metrics
              containerPort: 18640
          volumeMounts:
            - name: azure-search-exporter-state
              mountPath: /var/lib/azure-search-exporter
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              memory: 256Mi
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        # No sizeLimit: exceeding it would evict the app.
        - name: azure-search-exporter-state
          emptyDir: {}
