package live

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// ShadowOptions adjust Shadow.
type ShadowOptions struct {
	// Fleet names the client's fleet.
	Fleet string
	// HandBack lets the first listing put specs that foldout is in charge of into shadow mode.
	HandBack bool
}

// Shadow publishes the cluster's changes, with every spec in shadow mode, until
// ctx ends, and then returns nil. It fails rather than report on a deployment,
// pool or health check that foldout is in charge of.
func (w *Watch) Shadow(ctx context.Context, c *client.Client, opt ShadowOptions) error {
	p := &publisher{client: c, ShadowOptions: opt, log: w.log}
	if _, err := p.status(ctx); err != nil {
		return err
	}
	t := &translation{
		Watch:      w,
		translator: kube.NewTranslator(func(warning string) { w.log.Warn(warning) }),
		unreadable: map[string]*kind{},
	}
	return w.run(ctx, func(ctx context.Context, b batch) error { return p.publish(ctx, t.events(b)) })
}

// A translation turns a watch's batches into events.
type translation struct {
	*Watch
	translator *kube.Translator
	// unreadable holds, by UID, the objects whose last state could not be translated.
	unreadable map[string]*kind
}

func (t *translation) events(b batch) []events.Event {
	var out []events.Event
	for _, c := range b.changes {
		// A listing states all that exists below, so only its deletions are needed here.
		if translated := t.apply(c); len(b.listed) == 0 || c.what == kube.Deleted {
			out = append(out, translated...)
		}
	}
	if len(b.listed) > 0 {
		out = append(out, t.translator.Known()...)
	}
	for _, e := range out {
		e.Header().Source = t.source
	}
	if len(b.listed) > 0 {
		return t.bracket(out, b.listed)
	}
	return out
}

func (t *translation) apply(c change) (translated []events.Event) {
	o := kube.New(c.apiVersion, c.kindName)
	if o == nil {
		return nil
	}
	err := json.Unmarshal(c.data, o)
	if err == nil {
		translated, err = t.translator.Apply(c.what, o)
	}
	if err != nil && t.unreadable[c.uid] == nil {
		t.log.Warn("an object cannot be read, and is left as it was", "kind", c.kindName, "name", c.name, "error", err)
	}
	if t.unreadable[c.uid] = c.kind; err == nil || c.what == kube.Deleted {
		delete(t.unreadable, c.uid)
	}
	return translated
}

// bracket makes two inventories of a listing. The outer drops whatever this
// watch reported before and now omits. The inner drops the machines and sets of
// these deployments that another source left behind, such as an applied dump.
func (t *translation) bracket(listing []events.Event, listed []*kind) []events.Event {
	var covers, members, deployments []string
	doubtful := slices.Collect(maps.Values(t.unreadable))
	for _, k := range listed {
		if slices.Contains(doubtful, k) {
			continue
		}
		if covers = append(covers, k.event); k.event == "Machine" || k.event == "Set" {
			members = append(members, k.event)
		}
	}
	for _, e := range listing {
		if d, ok := e.(*events.Deployment); ok && !d.Gone {
			deployments = append(deployments, d.Name)
		}
	}
	if len(deployments) > 0 && len(members) > 0 {
		listing = inventory(&events.InventoryBegin{Meta: events.Meta{Source: t.source + "#members"}, Scope: deployments, Covers: members}, listing)
	}
	return inventory(&events.InventoryBegin{Meta: events.Meta{Source: t.source}, Covers: covers}, listing)
}

func inventory(begin *events.InventoryBegin, content []events.Event) []events.Event {
	begin.ID = uuid.NewString()
	return slices.Concat([]events.Event{begin}, content, []events.Event{&events.InventoryComplete{Meta: begin.Meta, ID: begin.ID}})
}
