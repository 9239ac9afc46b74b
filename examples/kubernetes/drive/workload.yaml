# The engine and the driver, in one pod. NATS and the API listen only inside it.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: foldout, namespace: foldout}
spec:
  replicas: 1
  serviceName: foldout
  selector:
    matchLabels: {app.kubernetes.io/name: foldout}
  template:
    metadata:
      labels: {app.kubernetes.io/name: foldout}
      annotations: {kubectl.kubernetes.io/default-container: serve}
    spec:
      serviceAccountName: foldout
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: foldout
          args: [serve, --data, /data/foldout, --http, "127.0.0.1:8080", --http-probes, "0.0.0.0:8081"]
          ports: [{name: serve, containerPort: 8081}]
          livenessProbe: {httpGet: {path: /healthz, port: serve}}
          readinessProbe: {httpGet: {path: /readyz, port: serve}, timeoutSeconds: 5}
          resources: {requests: {cpu: 100m, memory: 256Mi}}
          volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        - name: drive
          image: foldout
          args: [drive, --http-probes, "0.0.0.0:8082"]
          ports: [{name: drive, containerPort: 8082}]
          livenessProbe: {httpGet: {path: /healthz, port: drive}}
          readinessProbe: {httpGet: {path: /readyz, port: drive}}
          resources: {requests: {cpu: 100m, memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
---
# For Prometheus, which must also reach a pod that is not ready.
apiVersion: v1
kind: Service
metadata: {name: foldout, namespace: foldout}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: foldout}
  ports: [{name: serve, port: 8081}, {name: drive, port: 8082}]
