package apply

import (
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// asInventory makes an inventory of a change that spans messages, so that nothing
// is planned from a part of it.
func (c *Change) asInventory(batch []events.Event) ([]events.Event, error) {
	if slices.ContainsFunc(batch, func(e events.Event) bool { _, is := e.(*events.InventoryBegin); return is }) {
		return nil, errors.New("apply makes its own inventory; send this input with `foldout publish`")
	}
	if messages, err := events.Pack(batch); err != nil || len(messages) == 1 {
		return batch, err
	}
	meta := events.Meta{Source: "apply"}
	if slices.ContainsFunc(batch, func(e events.Event) bool { return e.Header().Source == kube.Source }) {
		meta.Source = kube.Source
	}
	for _, e := range batch {
		if e.Header().Source == "" && e.Header().Version == 0 {
			e.Header().Source = meta.Source
		}
	}
	id := words.ID(uuid.NewString())
	begin := &events.InventoryBegin{Meta: meta, ID: id, Scope: c.Scope, Covers: c.covers()}
	return slices.Concat([]events.Event{begin}, batch, []events.Event{&events.InventoryComplete{Meta: meta, ID: id}}), nil
}

// covers returns the kinds that a dump lists in full. One that lacks a spec for
// some of its machines is taken to be a fragment, which proves nothing gone.
func (c *Change) covers() []string {
	specified, kinds := map[string]bool{}, map[string]bool{}
	for _, e := range c.Events {
		if events.ClassOf(e) == events.ClassSpec {
			specified[e.About()] = true
		}
		kinds[events.KindOf(e)] = true
	}
	if !c.Observed || len(c.Scope) == 0 || slices.ContainsFunc(c.Scope, func(name string) bool { return !specified[name] }) {
		return nil
	}
	return slices.DeleteFunc([]string{"Machine", "Node", "Set"}, func(kind string) bool { return !kinds[kind] })
}
