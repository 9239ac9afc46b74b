# kubectl apply -k examples/kubernetes/drive
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, policy.yaml, rbac.yaml, workload.yaml]
images:
  - name: foldout
    newName: foldout    # where you pushed the image that `task image` builds
    newTag: dev
