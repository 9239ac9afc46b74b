package state

import (
	"maps"
	"slices"
	"strings"
)

// Labels are keys and values in one string, which takes a tenth of a map's
// memory. Validation keeps control characters out of both.
type Labels string

func packLabels(labels map[string]string) Labels {
	if len(labels) == 0 {
		return ""
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		b.WriteString(key)
		b.WriteByte('\t')
		b.WriteString(labels[key])
		b.WriteByte('\n')
	}
	return Labels(b.String())
}

// get returns a label's value, and whether it is set.
func (l Labels) get(key string) (string, bool) {
	for pair := range strings.Lines(string(l)) {
		if k, value, _ := strings.Cut(pair[:len(pair)-1], "\t"); k == key {
			return value, true
		}
	}
	return "", false
}

func (l Labels) unpack() map[string]string {
	labels := map[string]string{}
	for pair := range strings.Lines(string(l)) {
		key, value, _ := strings.Cut(pair[:len(pair)-1], "\t")
		labels[key] = value
	}
	return labels
}
