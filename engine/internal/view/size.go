package view

import "github.com/foldout-dev/foldout/events"

// ExcessLabels returns the size of a spec's labels in the longer encoding, if that is over the limit.
func ExcessLabels(spec *events.Deployment) (bytes int, excess bool) {
	for key, value := range spec.Labels {
		bytes += len(key) + len(value) + 1
	}
	const longestEscape = len(`\u003c`)
	if bytes*longestEscape < events.MaxLabelBytes {
		return 0, false
	}
	encoded, _ := events.JSON.Marshal(spec.Labels) // a map of strings always encodes
	return len(encoded), len(encoded) > events.MaxLabelBytes
}
