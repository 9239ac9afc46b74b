package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/foldout-dev/foldout/adapters/internal/stream"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/journal"
)

// A replica is this process's copy of a fleet: the journal, and the state after
// its last record. It follows the streams and decides nothing. One goroutine
// drives it; any may read through source.
type replica struct {
	name    string
	folder  folder
	streams *stream.Fleet
	log     *slog.Logger

	// mu is held for as long as state is ahead of the journal, so that readers
	// never see a plan that may yet be dropped.
	mu      sync.Mutex
	journal *journal.Journal
	state   *state.State

	// planned is the last message that a committed record has planned after.
	planned   watermark
	borrowers borrowers
	health    health
	// readers go one at a time, so that the engine never waits behind more than one. It comes before mu.
	readers sync.Mutex
	// saving is held while a snapshot is written, on a goroutine of its own.
	saving sync.Mutex
	// snapshotted, if set, is shown each snapshot and its record's hash.
	snapshotted func(*state.Snapshot, []byte)
	// tending is held by whoever moves the start of the journal. It comes before mu.
	tending sync.Mutex
	// quickStart lets an empty journal begin at the latest snapshot, to be backfilled.
	quickStart bool
	rebuilt    bool
}

func newReplica(name string, dir folder, streams *stream.Fleet, log *slog.Logger) *replica {
	return &replica{name: name, folder: dir, streams: streams, log: log, state: state.New()}
}

func (r *replica) journalDir() string { return JournalDir(string(r.folder), r.name) }

func (r *replica) source() Source {
	r.readers.Lock()
	defer r.readers.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	return Source{Fleet: r.name, Journal: r.journal, Live: r.read}
}

// read is live for questions, of which there may be any number.
func (r *replica) read(read func(*state.State)) {
	r.readers.Lock()
	defer r.readers.Unlock()
	r.live(read)
}

func (r *replica) live(read func(*state.State)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(r.state)
}

func (r *replica) position() (at state.Position) {
	r.live(func(s *state.State) { at = s.Position() })
	return at
}

// readable reports whether the journal has a history, and the state is in step with it.
func (r *replica) readable() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.journal == nil {
		return false
	}
	_, last := r.journal.Bounds()
	return last > 0 && last == r.state.Position().Record
}

// open opens the journal for writing, and loads the state from it.
func (r *replica) open(ctx context.Context) error {
	if err := removeIfPresent(r.folder.levelFile(r.name)); err != nil {
		return r.journalFault(err)
	}
	j, err := whileBusy(ctx, readerWait, journal.ErrLocked, func() (*journal.Journal, error) { return journal.Open(r.journalDir()) })
	if err != nil {
		return r.journalFault(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.journal = j
	return r.reload()
}

// reload throws the state away for the journal's. The caller holds mu.
func (r *replica) reload() error {
	_, last := r.journal.Bounds()
	s, err := r.journal.StateAfter(last)
	if err != nil {
		r.state = state.New()
		return r.journalFault(err)
	}
	r.state = s
	return nil
}

// rebuildIfCorrupt replaces a corrupt journal with an empty one, which fills from
// the streams. It returns any other error, and a second corruption, as it is.
func (r *replica) rebuildIfCorrupt(ctx context.Context, cause error) error {
	if !errors.Is(cause, journal.ErrCorrupt) || r.rebuilt {
		return cause
	}
	r.rebuilt = true
	// The old files may be the last copy of something, if the streams are damaged too.
	aside := r.journalDir() + ".corrupt"
	r.log.Warn("rebuilding the journal from the streams", "cause", errors.Unwrap(cause), "oldFiles", aside)
	_ = r.closeJournal() // its state is known to be bad
	r.planned.set(0)
	if err := errors.Join(os.RemoveAll(aside), os.Rename(r.journalDir(), aside)); err != nil {
		return r.journalFault(err)
	}
	return r.open(ctx)
}

// keep stores a committed record that the state already reflects. The caller holds mu.
func (r *replica) keep(stored []byte, record *events.Record, run []events.Message, mentions []state.Mention) error {
	defer r.health.write()()
	if err := r.journal.Append(stored, record, run, mentions); err != nil {
		return r.abandon(r.journalFault(err))
	}
	if !record.Backlog {
		r.planned.set(record.Through)
	}
	r.borrowers.tell(record)
	if r.journal.SnapshotDue(r.state) && r.saving.TryLock() {
		snapshot := r.state.Snapshot()
		go r.save(r.journal, snapshot)
		if r.snapshotted != nil {
			r.snapshotted(snapshot, r.journal.LastHash())
		}
	}
	return nil
}

func (r *replica) save(j *journal.Journal, snapshot *state.Snapshot) {
	defer r.saving.Unlock()
	if err := j.SaveSnapshot(snapshot); err != nil {
		r.log.Warn("a snapshot was not saved, so the next start will be slower", "error", err)
	}
}

// abandon returns the state to the journal's last record after a failure. The caller holds mu.
func (r *replica) abandon(cause error) error {
	if err := r.reload(); err != nil {
		return err
	}
	return cause
}

// markIfLevel lets later readers skip starting a server to look for newer records.
func (r *replica) markIfLevel(ctx context.Context) error {
	first, last := r.journal.Bounds()
	if committed, err := r.streams.Decisions.Last(ctx); err == nil && committed == last && first-1 == r.streams.KnownBase().Record {
		return r.folder.markLevel(r.name, last)
	}
	return nil
}

func (r *replica) closeJournal() error {
	if r.journal == nil {
		return nil
	}
	r.saving.Lock()
	defer r.saving.Unlock()
	return r.journal.Close()
}

// journalFault halts, unless the journal was only trimmed under the caller, or the caller was stopped.
func (r *replica) journalFault(err error) error {
	if r.state.Position().Record > 0 && errors.Is(err, journal.ErrNotFound) || errors.Is(err, context.Canceled) {
		return err
	}
	return &halt{err, fmt.Sprintf(mendJournal, r.journalDir())}
}
