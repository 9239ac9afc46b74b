package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/foldout-dev/foldout/adapters/stream"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// OpenData reads a fleet from a data folder that no daemon holds. Other readers
// and daemons wait until the returned function is called.
//
// If the journal is lost, corrupt or behind, and the folder holds the streams,
// it catches up from them first. Nothing is decided and no socket is opened.
func OpenData(ctx context.Context, dataDir, fleet string) (Source, func() error, error) {
	if err := events.CheckToken(fleet); err != nil {
		return Source{}, nil, fmt.Errorf("the fleet's name %w", err)
	}
	dir := folder(dataDir)
	hasStreams := stream.Stored(dir.streams(), fleet)
	if _, err := os.Stat(JournalDir(dataDir, fleet)); errors.Is(err, os.ErrNotExist) && !hasStreams {
		return Source{}, nil, fmt.Errorf("%s holds no data of fleet %q: check the folder and the fleet's name", dataDir, fleet)
	}
	lock, err := dir.holdFiles(ctx)
	if err != nil {
		return Source{}, nil, err
	}
	r := newReplica(fleet, dir, nil, slog.New(slog.DiscardHandler))
	release := func() error { return errors.Join(r.closeJournal(), lock.Close()) }

	err = r.openReadOnly(ctx)
	lost := errors.Is(err, journal.ErrNotFound) || errors.Is(err, journal.ErrCorrupt)
	if hasStreams && (lost || err == nil && !dir.isLevel(fleet, r.state.Position().Record)) {
		err = r.catchUpOffline(ctx)
	}
	if err != nil {
		return Source{}, nil, errors.Join(err, release())
	}
	return r.source(), release, nil
}

func (r *replica) openReadOnly(ctx context.Context) (err error) {
	r.journal, err = whileBusy(ctx, readerWait, journal.ErrLocked, func() (*journal.Journal, error) { return journal.OpenReadOnly(r.journalDir()) })
	if err != nil {
		return err
	}
	return r.reload()
}

func (r *replica) catchUpOffline(ctx context.Context) error {
	if err := r.closeJournal(); err != nil {
		return err
	}
	server, err := stream.StartServer(stream.ServerConfig{Dir: r.folder.streams()})
	if err != nil {
		return err
	}
	defer server.Close()
	nc, err := server.Connect()
	if err != nil {
		return err
	}
	defer nc.Close()
	if r.streams, err = stream.Open(nc, r.name); err != nil {
		return err
	}
	if err := r.rebuildIfCorrupt(ctx, r.open(ctx)); err != nil {
		return err
	}
	if _, err := r.follow(ctx); err != nil {
		if h := asHalt(err); h != nil {
			return h
		}
		return err
	}
	return r.markIfLevel(ctx)
}
