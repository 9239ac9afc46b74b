package view

import "github.com/foldout-dev/foldout/events"

// ExcessLabels returns the size of labels in the longer encoding, if that is over the limit.
func ExcessLabels(labels map[string]string) (bytes int, excess bool) {
	for key, value := range labels {
		bytes += len(key) + len(value) + 1
	}
	const longestEscape = len(`\u003c`)
	if bytes*longestEscape < events.MaxLabelBytes {
		return 0, false
	}
	encoded, _ := events.JSON.Marshal(labels) // a map of strings always encodes
	return len(encoded), len(encoded) > events.MaxLabelBytes
}
