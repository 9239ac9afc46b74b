package history

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// Cite credits a report to its place in a recording. Specs are left alone, since
// their By would be read as the person who paused them.
func Cite(e events.Event, file string, line int) {
	by := fmt.Sprintf("line %d of %s", line, file)
	if events.ClassOf(e) == events.ClassObserved && events.Validate(&events.Thaw{Meta: events.Meta{By: by}}) == nil {
		e.Header().By = by
	}
}

// Citation reads what Cite wrote.
func Citation(e events.Event) (file string, line int) {
	place, cited := strings.CutPrefix(e.Header().By, "line ")
	number, file, _ := strings.Cut(place, " of ")
	if line, err := strconv.Atoi(number); cited && err == nil {
		return file, line
	}
	return "", 0
}
