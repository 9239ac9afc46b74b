package live

import (
	"context"
	"encoding/json"
	"reflect"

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
	t := w.newTranslation()
	return w.run(ctx, func(ctx context.Context, b batch) error { return p.publish(ctx, t.events(b)) })
}

func (w *Watch) newTranslation() *translation {
	return &translation{
		Watch:      w,
		translator: kube.NewTranslator(func(warning string) { w.log.Warn(warning) }),
		unreadable: map[string]*kind{},
		families:   map[string]string{},
	}
}

// A translation turns a watch's batches into events.
type translation struct {
	*Watch
	translator *kube.Translator
	// unreadable holds, by UID, the objects whose last state could not be translated.
	unreadable map[string]*kind
	// families holds the family of each object by UID, and of each deployment by name, unless it is the main one.
	families map[string]string
}

func (t *translation) events(b batch) []events.Event {
	var out []events.Event
	for _, c := range b.changes {
		if c.kind.family != "" {
			t.families[c.uid] = c.kind.family
		}
		// A listing states all that exists below, so only its deletions are needed here.
		for _, e := range t.sign(t.apply(c)) {
			if len(b.listed) == 0 || isGone(e) {
				out = append(out, e)
			}
		}
		if c.what == kube.Deleted {
			delete(t.families, c.uid)
		}
	}
	if len(b.listed) > 0 {
		return t.asInventories(append(out, t.sign(t.translator.Known())...), b.listed)
	}
	return out
}

// sign gives each event the source of its family. Sets and budgets have their deployment's.
func (t *translation) sign(translated []events.Event) []events.Event {
	for _, event := range translated {
		family := t.families[event.Header().UID]
		switch e := event.(type) {
		case *events.Deployment:
			if t.families[e.Name] = family; family == "" || e.Gone {
				delete(t.families, e.Name)
			}
		case *events.Set:
			family = t.families[e.Deployment]
		case *events.BudgetSpec:
			family = t.families[e.Deployment]
		}
		event.Header().Source = t.source + family
	}
	return translated
}

// isGone reads the Gone field that every translated event has.
func isGone(e events.Event) bool { return reflect.ValueOf(e).Elem().FieldByName("Gone").Bool() }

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
