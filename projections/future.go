package projections

import (
	"fmt"
	"time"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// sameMoment covers a time given in whole seconds, which stands for the end of its second.
const sameMoment = events.Second

// withinHistory returns the time to answer for when t is asked about, and a sentence
// to go with the answer if history does not reach that far. A time that has yet to come
// is answered for the present, since nothing has lasted until then.
func (src Source) withinHistory(t events.Time) (events.Time, string, error) {
	first, last := src.Journal.Bounds()
	if t == 0 || last < first || t <= src.Now.Add(sameMoment) {
		return t, "", nil
	}
	r, err := src.Journal.Record(last)
	if err != nil {
		return 0, "", err
	}
	switch present := max(src.Now, r.Wall); {
	case t <= present.Add(sameMoment):
		return t, "", nil
	case t > events.TimeOf(time.Now()):
		return 0, fmt.Sprintf("%s is in the future, and has not come yet. This is how things stand at %s.", words.Moment(t, present), words.Moment(present, t)), nil
	default:
		return t, fmt.Sprintf("History ends at %s, before the time asked about. Nothing is known of what has happened since.", words.Moment(present, t)), nil
	}
}
