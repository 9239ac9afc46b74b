package stream

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	backupFormat = 1
	manifestFile = "backup.json"
	// chunkTimeout bounds each step of a backup or restore. The last of a restore reads the whole stream.
	chunkTimeout = 5 * time.Minute
)

// A manifest describes a backup. It is written last, so a folder without one is incomplete.
type manifest struct {
	V       int       `json:"v"`
	Fleet   string    `json:"fleet"`
	Streams []archive `json:"streams"`
}

// An archive is one stream in JetStream's own backup format, which keeps the
// timestamps that the records' digests cover, and the subscribers' positions.
type archive struct {
	Name   string                     `json:"name"`
	SHA256 []byte                     `json:"sha256"`
	Config map[string]json.RawMessage `json:"config"`
	State  json.RawMessage            `json:"state"`
}

func (a *archive) path(dir string) string { return filepath.Join(dir, a.Name+".s2") }

// backedUp lists what a backup holds. The order goes against the flow, so that
// in the copy of a busy fleet no stream is ahead of the one that feeds it.
func (f *Fleet) backedUp() []string {
	return []string{f.bucketStream(), f.Commands.name, f.Decisions.name, f.Events.name}
}

// Backup copies the fleet's streams and snapshots into a folder that is new or
// empty. The fleet may be running.
func (f *Fleet) Backup(ctx context.Context, dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: name a new folder for the backup", dir)
	}
	for _, s := range []*Stream{f.Commands, f.Decisions, f.Events} {
		if _, err := s.Last(ctx); err != nil {
			return err
		}
	}
	before, err := f.FindBase(ctx)
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	m := manifest{V: backupFormat, Fleet: f.name}
	for i, name := range f.backedUp() {
		a := archive{Name: name}
		err := writePrivate(a.path(dir), func(w io.Writer) error { return f.copyOut(ctx, &a, w) })
		switch {
		case i == 0 && errors.Is(err, jetstream.ErrStreamNotFound): // it has no snapshots yet
		case err != nil:
			return fmt.Errorf("backing up stream %s: %w", name, err)
		default:
			m.Streams = append(m.Streams, a)
		}
	}
	if after, err := f.FindBase(ctx); err != nil || after.Record != before.Record {
		return errors.Join(err, errors.New("the fleet may have been trimmed during the backup: take another"))
	}
	return writePrivate(filepath.Join(dir, manifestFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(m) })
}

// writePrivate leaves a whole, synced file or none.
func writePrivate(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (f *Fleet) copyOut(ctx context.Context, a *archive, w io.Writer) error {
	nc := f.js.Conn()
	chunks, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = chunks.Unsubscribe() }() // fails only if the connection is gone
	request := fmt.Appendf(nil, `{"deliver_subject":%q,"jsck":true}`, chunks.Subject)
	if err := f.call(ctx, jetstream.DefaultAPIPrefix+"STREAM.SNAPSHOT."+a.Name, request, a); err != nil {
		return err
	}
	hash := sha256.New()
	for {
		chunk, err := nextChunk(ctx, chunks)
		if err != nil || len(chunk.Data) == 0 {
			a.SHA256 = hash.Sum(nil)
			return err
		}
		if _, err := io.MultiWriter(w, hash).Write(chunk.Data); err != nil {
			return err
		}
		if chunk.Reply != "" {
			if err := chunk.Respond(nil); err != nil {
				return err
			}
		}
	}
}

func nextChunk(ctx context.Context, chunks *nats.Subscription) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, chunkTimeout)
	defer cancel()
	chunk, err := chunks.NextMsgWithContext(ctx)
	if err != nil {
		return nil, err
	}
	if status := chunk.Header.Get("Status"); status != "" && status != "204" {
		return nil, fmt.Errorf("the server gave up: %s %s", status, chunk.Header.Get("Description"))
	}
	return chunk, nil
}
