# kubectl apply -k examples/kubernetes/nodes
# Name your image in ../drive/kustomization.yaml. A change to pools.yaml restarts the pod, and the work is resumed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../drive, rbac.yaml]
configMapGenerator:
  - {name: foldout-pools, namespace: foldout, files: [pools.yaml]}
patches:
  - path: workload.yaml
  # Nothing of Cluster API is needed.
  - target: {name: foldout-drive}
    patch: "{apiVersion: v1, kind: Any, metadata: {name: foldout-drive}, $patch: delete}"
