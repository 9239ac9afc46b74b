package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A TrimRequest asks to drop the history before a time.
type TrimRequest struct {
	Before events.Time `json:"before"`
	DryRun bool        `json:"dryRun,omitempty"`
}

// A TrimReport says what a trim dropped, or would drop.
type TrimReport struct {
	DryRun   bool   `json:"dryRun"`
	Records  uint64 `json:"records"`
	Messages uint64 `json:"messages"`
	// Begins is the time of the first record that stays.
	Begins events.Time `json:"begins,omitempty"`
	// OpenCommand is the ID of the command, if any, at which the trim stopped short.
	OpenCommand string `json:"openCommand,omitempty"`
	// Undelivered counts the old commands that stay in their stream, from the
	// first that a subscriber has yet to acknowledge.
	Undelivered uint64 `json:"undelivered,omitempty"`
}

// Trim has a fleet's daemon drop old history from the streams and its journal.
// Other daemons trim their journals when they notice.
func Trim(ctx context.Context, nc *nats.Conn, fleet string, req TrimRequest) (*TrimReport, error) {
	request, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	if err := receive(ctx, nc, fleet, trimSubject(fleet), request, &reply); err != nil {
		return nil, err
	}
	report := new(TrimReport)
	return report, json.Unmarshal(reply.Bytes(), report)
}

func (r *replica) trim(ctx context.Context, req TrimRequest) (*TrimReport, error) {
	r.tending.Lock()
	defer r.tending.Unlock()
	old, err := r.streams.FindBase(ctx)
	if err == nil {
		err = r.align(ctx)
	}
	if err != nil {
		return nil, err
	}
	base, report, err := r.findCut(ctx, req.Before)
	if err != nil {
		return nil, err
	}
	if report.DryRun = req.DryRun; req.DryRun {
		return report, nil
	}
	if report.Records == 0 {
		if old.Record == 0 {
			return report, nil
		}
		// The last trim may have been cut short.
		if base, err = r.streams.Base(ctx, old); err != nil {
			return nil, err
		}
	}
	if err := r.streams.Trim(ctx, base); err != nil {
		return nil, err
	}
	r.log.Info("trimmed the history", "records", report.Records, "through", base.Record)
	return report, r.align(ctx)
}

// findCut folds the journal from its start for as long as records may go, and
// returns the verified snapshot there. The last record always stays.
func (r *replica) findCut(ctx context.Context, before events.Time) (*stream.Snapshot, *TrimReport, error) {
	j, report := r.source().Journal, new(TrimReport)
	first, last := j.Bounds()
	open := r.openCommands()
	relayed, err := r.streams.Commands.Last(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := j.StateAfter(first - 1)
	if err != nil {
		return nil, nil, err
	}
	hash := r.streams.KnownBase().Hash
	for e, err := range j.Entries(first, last) {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		if !bytes.Equal(e.Record.Previous, hash) {
			return nil, nil, unverified(e.Record.Number, errUnlinked)
		}
		report.Begins = e.Record.Wall
		if e.Record.Wall < before {
			report.OpenCommand = firstOpen(e.Record, open)
		}
		if e.Record.Wall >= before || report.OpenCommand != "" || e.Record.Number == last || lastCommand(e.Record) > relayed {
			break
		}
		if _, err := s.Fold(e.Record, e.Run); err != nil {
			return nil, nil, unverified(e.Record.Number, err)
		}
		sum := sha256.Sum256(e.Stored)
		hash, report.Records, report.Messages = sum[:], report.Records+1, report.Messages+uint64(len(e.Run))
	}
	if report.Records == 0 {
		return nil, report, nil
	}
	base, err := verified(j, s, hash)
	if err != nil {
		return nil, nil, unverified(s.Position().Record, err)
	}
	undelivered, err := r.streams.FirstUndelivered(ctx)
	base.FirstCommand = min(max(undelivered, r.streams.KnownBase().FirstCommand), base.Commands+1)
	report.Undelivered = base.Commands + 1 - base.FirstCommand
	return base, report, err
}

// verified returns the stored form of s, if that restores to the same state,
// agrees with the journal's own snapshots, and takes the next record.
func verified(j *journal.Journal, s *state.State, hash []byte) (*stream.Snapshot, error) {
	data, err := s.Snapshot().Encode()
	if err != nil {
		return nil, err
	}
	p := &stream.Snapshot{Mark: markOf(s.Position(), hash), State: data}
	restored, restoreErr := state.Restore(p.State)
	kept, keptErr := j.StateAfter(p.Record)
	next, nextErr := j.Entry(p.Record + 1)
	if err := errors.Join(restoreErr, keptErr, nextErr); err != nil {
		return nil, err
	}
	for _, other := range []*state.State{restored, kept} {
		if data, err := other.Snapshot().Encode(); err != nil || !bytes.Equal(data, p.State) {
			return nil, errors.Join(err, errors.New("the snapshot differs from the fold of the records"))
		}
	}
	_, err = restored.Fold(next.Record, next.Run)
	return p, err
}

func unverified(record uint64, cause error) error {
	return fmt.Errorf("nothing was trimmed, since the history fails its check at record %d: %w; run foldout verify", record, cause)
}

func (r *replica) openCommands() map[string]bool {
	open := map[string]bool{}
	r.live(func(s *state.State) {
		for _, m := range s.Machines() {
			if m.Op != nil {
				open[m.Op.ID] = true
			}
		}
	})
	return open
}

func firstOpen(r *events.Record, open map[string]bool) string {
	for i := range r.Decisions {
		if id := r.Decisions[i].ID; open[id] {
			return id
		}
	}
	return ""
}
