apiVersion: apps/v1
kind: StatefulSet
metadata: {name: foldout, namespace: foldout}
spec:
  template:
    spec:
      # If a long reboot of its own node has the pod deleted, it must be able to return there, to lift the cordon.
      tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}]
      containers:
        - name: drive
          args: [drive, -f, /etc/foldout/pools.yaml, --http-probes, "0.0.0.0:8082"]
          volumeMounts: [{name: pools, mountPath: /etc/foldout, readOnly: true}]
      volumes: [{name: pools, configMap: {name: foldout-pools}}]
