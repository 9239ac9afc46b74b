// Package history holds what the readers of a journal share: which records and
// which name a question is about, and which event a fold has reached.
package history

import (
	"fmt"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/journal"
)

// Between returns the first and last record of a stretch of time, whose
// ends are included and may be zero. If it holds none, from is to+1.
func Between(j *journal.Journal, since, until events.Time) (from, to uint64, err error) {
	if until != 0 && since > until {
		return 0, 0, fmt.Errorf("the range ends at %v, before it begins at %v", until, since)
	}
	from, to = j.Bounds()
	if until != 0 {
		if to, err = j.RecordAt(until); err != nil {
			return 0, 0, err
		}
		if to < from {
			return 0, 0, fmt.Errorf("history begins after %v", until)
		}
	}
	if since != 0 {
		before, err := j.RecordAt(since - 1)
		return min(max(from, before+1), to+1), to, err
	}
	return from, to, nil
}

// FullName adds the namespace to a name that history must know, unless it is empty.
func FullName(j *journal.Journal, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	full, err := projections.Source{Journal: j}.Resolve(name)
	if err == nil && full == "" {
		err = fmt.Errorf("history has nothing named %q; `foldout status` lists the deployments and pools", name)
	}
	return full, err
}
