apiVersion: v1
kind: Namespace
metadata:
  name: foldout
  labels: {pod-security.kubernetes.io/enforce: restricted}
