package gate

import (
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// AllInPlace reports whether there are changes, and all are to allowed fields or those nested under them.
func AllInPlace(diff []events.Change, allowed []string) bool {
	for _, change := range diff {
		covers := func(field string) bool {
			rest, ok := strings.CutPrefix(change.Field, field)
			return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
		}
		if !slices.ContainsFunc(allowed, covers) {
			return false
		}
	}
	return len(diff) > 0
}
