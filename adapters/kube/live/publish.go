package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/internal/wait"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

// shutdownGrace is how long a watch that is stopping may take to finish a batch.
// An inventory left open would hold up all that it lists.
const shutdownGrace = 10 * time.Second

var errInCharge = errors.New("foldout is in charge")

// A publisher sends events to a fleet, through outages of its daemon.
type publisher struct {
	client *client.Client
	ShadowOptions
	log *slog.Logger
	// drives means that the deployments which Cluster API creates are this publisher's to report on.
	drives bool
	// drivenPools are those whose specs and nodes come from this publisher.
	drivenPools []string
}

func (p *publisher) publish(ctx context.Context, batch []events.Event) error {
	if len(batch) == 0 {
		return nil
	}
	graceCtx, cancel := wait.WithGrace(ctx, shutdownGrace)
	defer cancel()
	backoff := wait.Backoff{First: firstPause, Longest: longestPause}
	for {
		err := p.try(graceCtx, batch)
		if _, invalid := errors.AsType[*events.FieldError](err); err == nil || invalid || errors.Is(err, errInCharge) {
			p.HandBack = false
			return err
		}
		p.log.Warn("changes are not yet published", "error", err)
		if !backoff.Wait(ctx) {
			return ctx.Err()
		}
	}
}

// try looks before each batch, because a take-over may come at any time.
func (p *publisher) try(ctx context.Context, batch []events.Event) error {
	status, err := p.status(ctx)
	if err != nil {
		return err
	}
	ours, err := p.controlled(ctx, status, batch)
	if err != nil {
		return err
	}
	if len(ours) > 0 && p.HandBack {
		p.log.Warn("handing back to the cluster's controllers: foldout will only advise", "names", ours)
		for _, e := range batch {
			e.Header().Confirm = events.ClassOf(e) == events.ClassSpec
		}
	} else if len(ours) > 0 {
		return fmt.Errorf("%w of %s, which this watch would overwrite and put in shadow mode: watch into another --fleet, or add --hand-back if that is meant",
			errInCharge, strings.Join(ours, ", "))
	}
	through, err := p.client.Publish(ctx, batch...)
	if _, listing := batch[0].(*events.InventoryBegin); err != nil || !listing {
		return err
	}
	return p.closeInventories(ctx, batch, status.Events, through)
}

// closeInventories sees to it that a rejected event does not leave an inventory
// open, by replacing that with one which covers nothing.
func (p *publisher) closeInventories(ctx context.Context, batch []events.Event, after, through uint64) error {
	receipt, err := query.Ask[projections.Receipt](ctx, query.Remote(p.client.Conn(), p.Fleet), query.Request{Verb: "receipt", After: after, Through: through})
	if err != nil {
		return err
	}
	sources := map[string]bool{}
	for _, e := range batch {
		if _, begins := e.(*events.InventoryBegin); begins {
			sources[e.Header().Source] = true
		}
	}
	var closing []events.Event
	for _, line := range receipt.Objections {
		from := line.Reason.By
		if line.Kind != events.Reject || !sources[from] {
			continue
		}
		if line.Reason.Name == "InventoryComplete" {
			closing = append(closing, inventory(&events.InventoryBegin{Meta: events.Meta{Source: from}, Fresh: true}, nil)...)
		} else {
			p.log.Warn("the engine rejected an object", "cause", line.Text)
		}
	}
	if len(closing) == 0 {
		p.log.Info("the inventory is complete")
		return nil
	}
	p.log.Warn("the inventory is incomplete, so what was deleted before this watch began may still be shown")
	_, err = p.client.Publish(ctx, closing...)
	return err
}

func (p *publisher) status(ctx context.Context) (*projections.Status, error) {
	return query.Ask[projections.Status](ctx, query.Remote(p.client.Conn(), p.Fleet), query.Request{Verb: "status", Brief: true})
}

// controlled returns the specs that foldout is in charge of, among those that a batch would change.
func (p *publisher) controlled(ctx context.Context, status *projections.Status, batch []events.Event) ([]string, error) {
	groups, checks, found := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, d := range status.Deployments {
		groups[d.FullName()] = !d.Shadow && (!p.drives || d.CreatedBy == "")
	}
	ownPools := false
	for _, pool := range status.Pools {
		ours := !pool.Shadow && !slices.Contains(p.drivenPools, pool.FullName())
		groups[pool.FullName()], ownPools = ours, ownPools || ours
	}
	for _, c := range status.HealthChecks {
		checks[c.FullName()] = !c.Shadow && !p.drives
	}
	for _, e := range batch {
		name, ours := "", groups
		switch e := e.(type) {
		case *events.Deployment, *events.Pool:
			name = e.About()
		case *events.HealthCheck:
			name, ours = e.Name, checks
		case *events.Set:
			name = e.Deployment
		case *events.Machine:
			name = e.Deployment
		case *events.Node:
			// The report would also take the node out of the pool that it is in now.
			if name = e.Pool; ownPools && !groups[name] {
				view, err := p.client.Inspect(ctx, e.Name, "")
				if err != nil {
					return nil, err
				}
				name = cmp.Or(view.Node, e).Pool
			}
		}
		if ours[name] {
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}
