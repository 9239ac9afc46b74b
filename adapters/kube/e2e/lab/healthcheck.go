package lab

import (
	"cmp"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// A HealthCheckSpec describes a MachineHealthCheck that fails a machine whose Node is not Ready or
// has KernelDeadlock.
type HealthCheckSpec struct {
	// Timeout is how long a bad condition must last, in whole seconds.
	Timeout time.Duration
	// StartupTimeout is how long a machine may lack a Node. Zero means for ever, and the least is 30 seconds.
	StartupTimeout time.Duration
	// MaxUnhealthy is a count or percentage above which repair stops. Empty means "100%".
	MaxUnhealthy string
}

// NewHealthCheck creates a check of the deployment's machines, under the deployment's name. Cluster
// API runs it at once, and from then on at most every 15 seconds.
func (d *Deployment) NewHealthCheck(spec HealthCheckSpec) {
	d.Namespace.t.Helper()
	limit, err := json.Marshal(intstr.Parse(cmp.Or(spec.MaxUnhealthy, "100%")))
	must(d.Namespace.t, err)
	d.Namespace.create(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {name: %[1]s}
spec:
  clusterName: %[2]s
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: %[1]s}}
  remediation: {triggerIf: {unhealthyLessThanOrEqualTo: %[3]s}}
  checks:
    nodeStartupTimeoutSeconds: %[4]d
    unhealthyNodeConditions:
      - {type: Ready, status: "False", timeoutSeconds: %[5]d}
      - {type: Ready, status: Unknown, timeoutSeconds: %[5]d}
      - {type: %[6]s, status: "True", timeoutSeconds: %[5]d}
`, d.Name, d.Cluster.Name, limit, int(spec.StartupTimeout.Seconds()), int(spec.Timeout.Seconds()), KernelDeadlock)
}
