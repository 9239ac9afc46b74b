package kube

import (
	"encoding/json"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// present is true for an annotation that acts by presence, whatever its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// intOrString is Kubernetes' number or percentage.
type intOrString struct {
	events.Amount
	quoted bool
}

func (v *intOrString) UnmarshalJSON(data []byte) error {
	v.quoted = len(data) > 0 && data[0] == '"'
	return json.Unmarshal(data, &v.Amount)
}

// seconds converts a count of seconds. Kubernetes' are 32 bits, so none overflows.
func seconds(n int32) events.Duration { return events.Duration(n) * events.Second }

type condition struct {
	Type    string      `json:"type"`
	Status  string      `json:"status"`
	Message string      `json:"message"`
	Since   events.Time `json:"lastTransitionTime"`
}

func (c condition) listed() bool  { return c.Type != "" }
func (c condition) isTrue() bool  { return c.Status == string(events.True) }
func (c condition) isFalse() bool { return c.Status == string(events.False) }

// trueSince returns when c became true, or zero if it is not.
func (c condition) trueSince() events.Time {
	if c.isTrue() {
		return c.Since
	}
	return 0
}

func (c condition) event() events.Condition {
	status := events.Unknown
	if c.isTrue() || c.isFalse() {
		status = events.Status(c.Status)
	}
	return events.Condition{Type: c.Type, Status: status, Since: c.Since}
}

type conditions []condition

// get returns the zero condition for a type that is not listed.
func (cs conditions) get(conditionType string) condition {
	for _, c := range cs {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

// conditionStatus is the part of a Cluster API status that holds conditions.
type conditionStatus struct {
	Conditions conditions `json:"conditions"`
	V1Beta2    struct {
		Conditions conditions `json:"conditions"`
	} `json:"v1beta2"`
}

// current prefers the newer conditions, which v1beta1 keeps beside its own.
func (s *conditionStatus) current() conditions {
	if len(s.V1Beta2.Conditions) > 0 {
		return s.V1Beta2.Conditions
	}
	return s.Conditions
}

// shorten makes one line of at most limit bytes from a controller's message.
func shorten(message string, limit int) string {
	message = strings.Join(strings.Fields(message), " ")
	if len(message) <= limit {
		return message
	}
	const ellipsis = "…"
	return strings.ToValidUTF8(message[:limit-len(ellipsis)], "") + ellipsis
}
