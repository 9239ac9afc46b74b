package adopt

import "github.com/foldout-dev/foldout/events"

// A Report says what an adoption does.
type Report struct {
	Deployment string `json:"deployment"`
	// Created means that the deployment is new. Template is the one that it aims at.
	Created  bool            `json:"created"`
	Template events.Template `json:"template"`
	// Hosts has all those of the file, in its order.
	Hosts []Host `json:"hosts"`
	// Sets are those that the added hosts join.
	Sets []Set `json:"sets"`
	// Missing are the members that the file does not list. They stay.
	Missing []string `json:"missing"`
	// Outdated counts the added hosts that do not run Template. Paused means that
	// they wait for a Resume; otherwise a rollout that is under way takes them.
	Outdated int  `json:"outdated"`
	Paused   bool `json:"paused"`
	// LeftOut has the columns that give no label to some or all hosts, by the reason.
	LeftOut  map[string][]string `json:"leftOut"`
	Warnings []string            `json:"warnings"`
}

// A Host is one of the file's.
type Host struct {
	Name   string `json:"name"`
	Change Change `json:"change"`
	Set    string `json:"set"`
	// NotReady is why an added host is not ready, if it is not.
	NotReady string `json:"notReady,omitempty"`
	// Labels are those that it gets, and Removed those that it loses.
	Labels  map[string]string `json:"labels,omitempty"`
	Removed []string          `json:"removed,omitempty"`
}

// A Change is what an adoption does with a host.
type Change string

// The changes.
const (
	Added      Change = "Added"
	Relabelled Change = "Relabelled"
	Unchanged  Change = "Unchanged"
)

// A Set is the added hosts that run one template.
type Set struct {
	Name     string          `json:"name"`
	Template events.Template `json:"template"`
	Added    int             `json:"added"`
}
