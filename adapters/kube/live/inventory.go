package live

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/foldout-dev/foldout/events"
)

// asInventories makes inventories of a listing. Each family's drops whatever this watch
// reported before and now omits. The innermost drops the machines and sets of these
// deployments that another source left behind, such as an applied dump. None holds
// up a spec that is not in the listing.
func (t *translation) asInventories(listing []events.Event, listed []*kind) []events.Event {
	covers := map[string][]string{}
	unreadable := slices.Collect(maps.Values(t.unreadable))
	for _, k := range listed {
		if !slices.Contains(unreadable, k) {
			covers[k.family] = append(covers[k.family], k.events...)
		}
	}
	// Control planes and MachinePools have Cluster API's own Machines.
	machinesKnown := func(family string) bool {
		if family != openShiftFamily {
			family = ""
		}
		return slices.Contains(covers[family], "Machine")
	}
	scopes, used := map[string][]string{}, map[string]bool{}
	var whole []string
	for _, e := range listing {
		family := strings.TrimPrefix(e.Header().Source, t.source)
		if used[family] = true; events.ControlOf(e) == nil || isGone(e) {
			continue
		}
		scopes[family] = append(scopes[family], e.About())
		if _, ok := e.(*events.Deployment); ok && machinesKnown(family) && slices.Contains(covers[family], "Set") {
			whole = append(whole, e.About())
		}
	}
	if len(whole) > 0 {
		listing = inventory(&events.InventoryBegin{Meta: events.Meta{Source: t.source + "#members"}, Scope: whole, Covers: []string{"Set", "Machine"}}, listing)
	}
	for family := range covers {
		used[family] = true
	}
	for _, family := range slices.Backward(slices.Sorted(maps.Keys(used))) {
		// Sets are inferred from machines, so they are known only if those are.
		if family != "" && !machinesKnown(family) {
			covers[family] = slices.DeleteFunc(covers[family], func(kind string) bool { return kind == "Set" })
		}
		listing = inventory(&events.InventoryBegin{Meta: events.Meta{Source: t.source + family}, Scope: scopes[family], Covers: covers[family], Fresh: true}, listing)
	}
	return listing
}

func inventory(begin *events.InventoryBegin, content []events.Event) []events.Event {
	begin.ID = uuid.NewString()
	return slices.Concat([]events.Event{begin}, content, []events.Event{&events.InventoryComplete{Meta: begin.Meta, ID: begin.ID}})
}
