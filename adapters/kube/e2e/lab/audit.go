package lab

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"strings"
)

const auditLog = "audit.log"

// auditPolicy logs request bodies, because a dry run may be asked for there.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Request
    verbs: [delete]
    resources: [{group: cluster.x-k8s.io, resources: [machines]}]
`

// A deleteRequest is a line of the audit log.
type deleteRequest struct {
	RequestURI     string
	User           struct{ Username string }
	ObjectRef      struct{ Namespace, Name string }
	RequestObject  struct{ DryRun []string }
	ResponseStatus struct{ Code int }
}

func (r deleteRequest) accepted() bool { return r.ResponseStatus.Code < http.StatusMultipleChoices }

// refused covers both statuses with which an admission policy usually denies.
func (r deleteRequest) refused() bool {
	return r.ResponseStatus.Code == http.StatusForbidden || r.ResponseStatus.Code == http.StatusUnprocessableEntity
}

// deleteRequests returns each Machine's requests in the order they ended, without dry runs.
func (l *Lab) deleteRequests(namespace string) (map[string][]deleteRequest, error) {
	log, err := os.ReadFile(l.path(auditLog))
	if err != nil {
		return nil, err
	}
	requests := map[string][]deleteRequest{}
	// The server may be in the middle of writing the last line.
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var r deleteRequest
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, err
		}
		if r.ObjectRef.Namespace == namespace && len(r.RequestObject.DryRun) == 0 && !strings.Contains(r.RequestURI, "dryRun=") {
			requests[r.ObjectRef.Name] = append(requests[r.ObjectRef.Name], r)
		}
	}
	return requests, nil
}
