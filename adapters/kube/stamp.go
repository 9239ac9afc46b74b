package kube

import (
	"encoding/json"

	"github.com/foldout-dev/foldout/events"
)

// A Stamp places one state of an object in its cluster's history.
type Stamp struct {
	// Version is the resourceVersion, or zero if that is not a number.
	Version int64
	// At is the latest time that the object mentions. It was written then or later.
	At events.Time
}

type stampedCondition struct {
	Since     events.Time `json:"lastTransitionTime"`
	Heartbeat events.Time `json:"lastHeartbeatTime"`
}

// StampOf reads the Stamp of an object in JSON, for watches saved without arrival times.
func StampOf(object []byte) (Stamp, error) {
	var o struct {
		Metadata struct {
			metadata
			ManagedFields []struct {
				Time events.Time `json:"time"`
			} `json:"managedFields"`
		} `json:"metadata"`
		Status struct {
			LastUpdated events.Time        `json:"lastUpdated"`
			Conditions  []stampedCondition `json:"conditions"`
			V1Beta2     struct {
				Conditions []stampedCondition `json:"conditions"`
			} `json:"v1beta2"`
		} `json:"status"`
	}
	if err := json.Unmarshal(object, &o); err != nil {
		return Stamp{}, err
	}
	at := max(o.Metadata.Created, o.Metadata.Deleted, o.Status.LastUpdated)
	for _, f := range o.Metadata.ManagedFields {
		at = max(at, f.Time)
	}
	for _, c := range append(o.Status.Conditions, o.Status.V1Beta2.Conditions...) {
		at = max(at, c.Since, c.Heartbeat)
	}
	return Stamp{Version: o.Metadata.meta().Version, At: at}, nil
}
