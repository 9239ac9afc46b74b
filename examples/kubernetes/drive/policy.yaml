# Refuses Cluster API's own deletion of a Machine whose MachineDeployment has opted in.
# It binds nobody else, and does nothing until a deployment has the annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: foldout-drive
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment}
  matchConstraints:
    matchPolicy: Exact    # so that it leaves a Cluster API from before v1beta2 alone
    resourceRules:
      - {apiGroups: [cluster.x-k8s.io], apiVersions: [v1beta2], resources: [machines], operations: [DELETE]}
  matchConditions:
    # Change this if your manager's service account has another name.
    - name: by-the-manager
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:capi-manager$')
    - name: not-yet-deleted
      expression: "!has(oldObject.metadata.deletionTimestamp)"
    # The autoscaler marks the machine that it has drained, and must be able to count on its going.
    - name: not-marked
      expression: "!has(oldObject.metadata.annotations) || !('cluster.x-k8s.io/delete-machine' in oldObject.metadata.annotations)"
  validations:
    - expression: >-
        oldObject.metadata.?labels['cluster.x-k8s.io/deployment-name'].orValue('') != params.metadata.name
        || params.metadata.?annotations['foldout.dev/drive'].orValue('false') == 'false'
        || has(params.metadata.deletionTimestamp)
      messageExpression: >-
        'foldout chooses which machines of ' + params.metadata.name + ' go. To hand it back, remove its annotation foldout.dev/drive.'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: foldout-drive
spec:
  policyName: foldout-drive
  validationActions: [Deny]
  paramRef:
    selector: {}    # every MachineDeployment in the Machine's namespace
    parameterNotFoundAction: Allow
