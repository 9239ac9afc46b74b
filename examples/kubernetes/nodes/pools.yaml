# Reboots each node that has the label foldout.dev/pool=workers, once for each new target.
kind: Pool
name: workers
selector: {matchLabels: {foldout.dev/pool: workers}}
runs: noted              # or kubelet, kernel or os, if the target is that version
target: reboot-1
strategy:
  maxUnavailable: 1      # nodes that are down or cordoned for any other reason count too
  stages: [{machines: 1, manual: true}]    # one node, and the rest after `foldout promote workers`
  failureStop: {maxFailures: 1}
drain:
  unownedPods: false     # true evicts pods that nothing will replace
  emptyDir: false        # true evicts pods with an emptyDir, whose data is lost
action:
  reboots: true
  job:
    metadata: {namespace: foldout-jobs}
    spec:
      template:
        spec:
          hostPID: true
          automountServiceAccountToken: false
          containers:
            - name: update
              image: busybox:1.37
              securityContext: {privileged: true}
              command:
                - sh
                - -ec
                - |
                  # A kubelet may start this pod again after the reboot. Keep this line first.
                  [ "$(cat /proc/sys/kernel/random/boot_id)" = "$FOLDOUT_BOOT_ID" ] || exit 0
                  # Install $FOLDOUT_TARGET here, with nsenter as below.
                  nsenter -t 1 -m -- systemctl reboot
---
# One zone at a time. A node without the label is not taken, so this is off until you want it.
# kind: Budget
# name: zones
# deployment: workers
# per: topology.kubernetes.io/zone
# maxGroupsDown: 1
