package projections

import (
	"slices"

	"github.com/foldout-dev/foldout/events"
)

// A Receipt says what came of some published events.
type Receipt struct {
	// Objections are the rejections and skips, oldest first.
	Objections []Line `json:"objections"`
}

// Receipt returns what came of the messages after one sequence number, up to another.
func (src Source) Receipt(after, through uint64) (*Receipt, error) {
	receipt := &Receipt{Objections: []Line{}}
	first, last := src.Journal.Bounds()
	for r, err := range src.records("", first, last, true) {
		if err != nil {
			return nil, err
		}
		if r.Through <= after {
			break
		}
		for i, d := range slices.Backward(r.Decisions) {
			if (d.Kind == events.Reject || d.Kind == events.Skip) && d.Event.Seq > after && d.Event.Seq <= through {
				receipt.Objections = append(receipt.Objections, LineOf(r, i))
			}
		}
	}
	slices.Reverse(receipt.Objections)
	return receipt, nil
}
