package timeline

import (
	"cmp"
	"slices"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// markActions marks what operators did in a record. Some of that, such as the pause of a
// settled deployment, leads to no decision and would otherwise leave no trace.
func (h *History) markActions(run []events.Message, applied []state.Mention) {
	for _, message := range run {
		if message.Class != events.ClassOperator {
			continue
		}
		batch, _ := events.Decode(message.Data) // if it is unreadable, none of it was applied
		from, _ := slices.BinarySearchFunc(applied, message.Seq, func(m state.Mention, seq uint64) int { return cmp.Compare(m.Event.Seq, seq) })
		for _, mention := range applied[from:] {
			if mention.Event.Seq != message.Seq {
				break
			}
			event := batch[mention.Event.Index].Event
			mark := Mark{
				At: h.end, ID: "event-" + mention.Event.String(), Kind: events.DecisionKind(events.KindOf(event)),
				Machine: mention.Machine, Text: words.Event(event) + ".", Action: true,
			}
			for _, name := range h.concerned(event, mention) {
				t := h.track(name)
				t.marks = append(t.marks, mark)
				h.size++
			}
		}
	}
}

// concerned returns the deployments and pools in whose history an action belongs.
func (h *History) concerned(event events.Event, mention state.Mention) (names []string) {
	switch event.(type) {
	case *events.Gate: // a poller renews one all day, and its closing shows as a wait
		return nil
	case *events.Freeze, *events.Thaw:
		for _, d := range h.state.Deployments() {
			names = append(names, d.Name)
		}
		return names
	}
	if m := h.state.Machine(mention.Machine); m != nil {
		names = []string{m.Deployment, m.Pool()}
	} else if h.state.Deployment(mention.Deployment) != nil {
		names = []string{mention.Deployment}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
